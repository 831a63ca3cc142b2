//! Sends single requests through `reqwest`, which is configured only from the given environment.

use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder};
use reqwest::redirect::Policy;
use reqwest::{NoProxy, Proxy};
use serde_json::Value;
use url::Url;

use super::error::{Failure, unavailable};
use super::proxy::{hosts_without_proxy, is_loopback, proxy_variable};
use super::reply::{Redirects, Reply};
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

const MAX_REDIRECTS: usize = 10;

/// A pool of connections. It follows redirects, and leaves retries to the caller.
pub(super) struct Transport {
    client: Client,
    idle_timeout: Duration,
}

impl Transport {
    pub(super) fn new(
        environment: &Environment,
        idle_timeout: Duration,
        redirects: Redirects,
    ) -> Result<Self> {
        // This fails only if a provider is installed already.
        #[allow(deprecated, reason = "the other provider is a large C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();

        let builder = Client::builder()
            .user_agent(concat!("skillstow/", env!("CARGO_PKG_VERSION")))
            .timeout(idle_timeout)
            .redirect(redirect_policy(redirects))
            .referer(false)
            .no_proxy();
        let client = with_proxies(builder, environment)?
            .build()
            .map_err(|error| {
                Error::invalid(
                    format!("cannot set up HTTP: {error}"),
                    "check this system's certificates",
                )
                .with_source(error)
            })?;
        Ok(Self {
            client,
            idle_timeout,
        })
    }

    /// Sends a `POST` if there is a `body`, and a `GET` otherwise.
    pub(super) fn send(
        &self,
        url: &Url,
        body: Option<&Value>,
        bearer_token: Option<&str>,
    ) -> Result<Reply, Failure> {
        let mut request = match body {
            Some(body) => self
                .client
                .post(url.clone())
                .header("content-type", "application/json")
                .body(body.to_string()),
            None => self.client.get(url.clone()),
        };
        if let Some(token) = bearer_token {
            request = request.bearer_auth(token);
        }

        let response = request
            .send()
            .map_err(|error| self.failure(url, &error.without_url()))?;
        let retry_after = response.headers().get("retry-after");
        Ok(Reply {
            url: response.url().clone(),
            status: response.status().as_u16(),
            retry_after: retry_after
                .and_then(|value| value.to_str().ok())
                .map(String::from),
            content_length: response.content_length(),
            body: Box::new(response),
        })
    }

    /// Describes `error`. Neither a timeout nor a refused redirect is retried.
    fn failure(&self, url: &Url, error: &reqwest::Error) -> Failure {
        if error.is_timeout() {
            let cause = format!("the server was silent for {:?}", self.idle_timeout);
            return unavailable(url, cause).into();
        }
        let mut failure = Failure::transient(url, error);
        if error.is_redirect() {
            failure.retry_after = None;
        }
        failure
    }
}

fn redirect_policy(redirects: Redirects) -> Policy {
    Policy::custom(move |attempt| {
        let was_https = attempt
            .previous()
            .last()
            .is_some_and(|url| url.scheme() == "https");
        if attempt.previous().len() > MAX_REDIRECTS {
            attempt.error("it redirects without end")
        } else if was_https && attempt.url().scheme() != "https" {
            attempt.error("it redirects to plain HTTP")
        } else if redirects == Redirects::LoopbackOnly && !is_loopback(attempt.url()) {
            attempt.error("it redirects to another machine")
        } else {
            attempt.follow()
        }
    })
}

/// Adds the proxies that the environment names.
fn with_proxies(mut builder: ClientBuilder, environment: &Environment) -> Result<ClientBuilder> {
    let exempt = hosts_without_proxy(environment);
    // `reqwest` does not apply a star to IP addresses.
    if exempt == "*" {
        return Ok(builder);
    }
    for name in ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"] {
        let Some(address) = proxy_variable(environment, name) else {
            continue;
        };
        let proxy = match name {
            "HTTPS_PROXY" => Proxy::https(address),
            "HTTP_PROXY" => Proxy::http(address),
            _ => Proxy::all(address),
        };
        let proxy = proxy.map_err(|_| {
            Error::invalid(
                format!("`{name}` is not a proxy's address"),
                "write it as `http://HOST:PORT`",
            )
        })?;
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&exempt)));
    }
    Ok(builder)
}
