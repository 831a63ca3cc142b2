//! Requests through `reqwest`, configured from the environment that was handed in.

use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{NoProxy, Proxy};
use url::Url;

use super::proxy::{hosts_without_proxy, is_loopback, proxy_variable};
use super::{Client, Failure, Reach, Reply, unavailable};
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

const MAX_REDIRECTS: usize = 10;

pub(super) fn build(
    environment: &Environment,
    silence: Duration,
    reach: Reach,
) -> Result<reqwest::blocking::Client> {
    // It fails only if a provider is installed already.
    #[allow(deprecated, reason = "the other provider is a large C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let redirects = Policy::custom(move |attempt| match attempt.previous() {
        earlier if earlier.len() > MAX_REDIRECTS => attempt.error("it redirects without end"),
        [.., last] if last.scheme() == "https" && attempt.url().scheme() != "https" => {
            attempt.error("it redirects to plain HTTP")
        }
        _ if reach == Reach::ThisMachine && !is_loopback(attempt.url()) => {
            attempt.error("it redirects to another machine")
        }
        _ => attempt.follow(),
    });
    let mut builder = reqwest::blocking::Client::builder()
        .user_agent(concat!("skillstow/", env!("CARGO_PKG_VERSION")))
        .timeout(silence)
        .redirect(redirects)
        .referer(false)
        .no_proxy();
    let exempt = hosts_without_proxy(environment);
    for name in ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"] {
        // `reqwest` does not apply a star to IP addresses.
        let Some(address) = proxy_variable(environment, name).filter(|_| exempt != "*") else {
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
    builder.build().map_err(|error| {
        Error::invalid(format!("cannot set up HTTP: {error}"), "check this system's certificates")
    })
}

impl Client {
    pub(super) fn send(
        &self,
        url: &Url,
        body: Option<&serde_json::Value>,
    ) -> Result<Reply, Failure> {
        let request = match body {
            Some(body) => self
                .transport
                .post(url.clone())
                .header("content-type", "application/json")
                .body(body.to_string()),
            None => self.transport.get(url.clone()),
        };
        let request = self.bearer.iter().fold(request, |request, token| request.bearer_auth(token));
        let response = request.send().map_err(|error| match error.without_url() {
            error if error.is_timeout() => {
                unavailable(url, format_args!("the server was silent for {:?}", self.silence))
                    .into()
            }
            error if error.is_redirect() => Failure::passing(url, &error).error.into(),
            error => Failure::passing(url, &error),
        })?;
        Ok(Reply {
            url: response.url().clone(),
            status: response.status().as_u16(),
            retry_after: response
                .headers()
                .get("retry-after")
                .and_then(|value| value.to_str().ok())
                .map(String::from),
            declared_size: response.content_length(),
            body: Box::new(response),
        })
    }
}
