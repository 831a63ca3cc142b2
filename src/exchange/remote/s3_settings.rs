//! Configures an S3 client from the `AWS_` variables and the user's AWS profile. The variables win.

use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::{ClientOptions, RetryConfig};

use super::aws_profile::AwsProfile;
use crate::net::proxy::{hosts_without_proxy, is_loopback, proxy_variable};
use crate::util::environment::Environment;
use crate::util::error::Result;

/// The variables whose credentials take precedence over a profile's.
const OWN_CREDENTIALS: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE"];
/// The variables that name a service to ask if the profile has no key. Without any credentials
/// requests go unsigned, since `object_store` would otherwise ask a service that nobody configured.
const CREDENTIAL_SERVICES: [&str; 3] = [
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_METADATA_ENDPOINT",
];

/// All that a client needs but its bucket.
pub(super) struct S3Settings {
    pub(super) builder: AmazonS3Builder,
    /// What to tell the user if access is denied.
    pub(super) access_hint: String,
}

impl S3Settings {
    pub(super) fn load(environment: &Environment) -> Result<Self> {
        let is_set = |name: &&str| environment.variable(name).is_some();
        let profile = AwsProfile::load(environment)?;
        let name = &profile.name;
        let mut builder = with_place_of(&profile, environment).with_retry(RetryConfig {
            max_retries: 3,
            retry_timeout: Duration::from_secs(60),
            ..RetryConfig::default()
        });

        let mut has_profile_key = false;
        let access_hint = if let Some(variable) = OWN_CREDENTIALS.into_iter().find(is_set) {
            format!("check the credentials that `{variable}` belongs to, and what they may do")
        } else if let Some(key) = profile.access_key()? {
            has_profile_key = true;
            builder = builder
                .with_access_key_id(key.id)
                .with_secret_access_key(key.secret);
            if let Some(token) = key.session_token {
                builder = builder.with_token(token);
            }
            format!("check the key of the AWS profile `{name}`, and what it may do")
        } else if let Some(variable) = CREDENTIAL_SERVICES.into_iter().find(is_set) {
            format!("check what the credentials from `{variable}` may do")
        } else {
            builder = builder.with_skip_signature(true);
            hint_for_anonymous(&profile)
        };

        for (name, value) in environment.variables_from("AWS_") {
            let Ok(key) = name.to_ascii_lowercase().parse() else {
                continue;
            };
            // What an old session has left in the variables must not be mixed with another key.
            let is_part_of_key = matches!(
                key,
                AmazonS3ConfigKey::SecretAccessKey | AmazonS3ConfigKey::Token
            );
            if !(has_profile_key && is_part_of_key) {
                builder = builder.with_config(key, value);
            }
        }
        Ok(Self {
            builder,
            access_hint,
        })
    }
}

fn hint_for_anonymous(profile: &AwsProfile) -> String {
    let name = &profile.name;
    match profile.indirect_credentials() {
        Some(key) => format!(
            "no credentials were sent, since the AWS profile `{name}` gets them by `{key}`; set the \
             variables that `aws configure export-credentials --profile {name} --format env` prints"
        ),
        None => "no credentials were found; put a key into `~/.aws/credentials`, choose a profile \
                 with `AWS_PROFILE`, or set `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`"
            .into(),
    }
}

/// Returns a builder with the region and endpoint of `profile`, for the variables to override.
fn with_place_of(profile: &AwsProfile, environment: &Environment) -> AmazonS3Builder {
    let in_variables = environment.variables_from("AWS_ENDPOINT");
    let mut endpoints = in_variables
        .map(|(_, url)| url)
        .chain(profile.get("endpoint_url"));
    let is_local = endpoints
        .next()
        .is_some_and(|url| url::Url::parse(url).is_ok_and(|url| is_loopback(&url)));
    let mut builder =
        AmazonS3Builder::new().with_client_options(client_options(environment, is_local));
    if let Some(endpoint) = profile.get("endpoint_url") {
        builder = builder.with_endpoint(endpoint);
    }
    // `object_store` lets this variable override no region that is set already.
    if let Some(region) = profile.get("region")
        && environment.variable("AWS_DEFAULT_REGION").is_none()
    {
        builder = builder.with_region(region);
    }
    builder
}

/// `is_local` says whether the endpoint is on this machine.
fn client_options(environment: &Environment, is_local: bool) -> ClientOptions {
    // A large pack may take long, so only silence is limited.
    let options = ClientOptions::new()
        .with_allow_http(true)
        .with_timeout_disabled()
        .with_read_timeout(Duration::from_secs(60));
    let proxy = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"]
        .into_iter()
        .find_map(|name| proxy_variable(environment, name));
    let mut exempt = hosts_without_proxy(environment);
    // `object_store` takes exemptions only together with a proxy. Without one, it follows the
    // process's variables, which exempt neither this machine nor, by a star, any IP address.
    match proxy {
        Some(proxy) if is_local || exempt == "*" => {
            if exempt == "*" {
                exempt.push_str(",0.0.0.0/0,::/0");
            }
            options.with_proxy_url(proxy).with_proxy_excludes(exempt)
        }
        _ => options,
    }
}
