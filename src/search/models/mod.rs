//! Models on this machine: where they are, fetching them, and running them.

#[cfg(feature = "models")]
mod bert;
#[cfg(feature = "models")]
mod run;
#[cfg(not(feature = "models"))]
#[path = "absent.rs"]
mod run;

use std::path::{Path, PathBuf};

pub(crate) use run::{Encoder, Reranker, check_support};

use crate::net::{Client, WebUrl, unavailable};
use crate::platform::conventions::PathText as _;
use crate::store::{Layout, durable};
use crate::util::environment::Environment;
use crate::util::error::{Error, IoContext as _, Result};
use crate::util::progress::{Progress, Task};

const HUB: &str = "https://huggingface.co";
const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
const MAX_FILE: u64 = 4 << 30;

/// Whether `name` is `OWNER/MODEL`, and not a folder.
fn is_on_hub(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/')
        .is_some_and(|(owner, model)| is_word(owner) && is_word(model))
}

fn folder_of(name: &str, layout: &Layout, environment: &Environment) -> Result<PathBuf> {
    if is_on_hub(name) {
        return Ok(layout.models().join(name));
    }
    Ok(environment.real_path(Path::new(name))?.to_path_buf())
}

/// Returns the folder of the model `name`. Fails if one of its files is not on this machine.
pub(crate) fn locate(name: &str, layout: &Layout, environment: &Environment) -> Result<PathBuf> {
    let folder = folder_of(name, layout, environment)?;
    match [CONFIG, TOKENIZER, WEIGHTS]
        .into_iter()
        .find(|file| !folder.join(file).is_file())
    {
        None => Ok(folder),
        Some(_) if is_on_hub(name) => Err(Error::not_found(
            format!("the model `{name}` has not been fetched"),
            "run `skillstow model fetch`",
        )),
        Some(file) => Err(Error::not_found(
            format!("`{}` has no `{file}`", folder.with_slashes()),
            "name a model as `OWNER/MODEL`, or the folder of a BERT model",
        )),
    }
}

/// Downloads what is missing of a model that is named by `OWNER/MODEL`.
pub(crate) fn fetch(
    name: &str,
    layout: &Layout,
    environment: &Environment,
    progress: &dyn Progress,
) -> Result<()> {
    if !is_on_hub(name) {
        return Ok(());
    }
    let folder = folder_of(name, layout, environment)?;
    let _task = Task::begin(progress, &format!("Fetching {name}"), None);
    let hub = environment
        .variable("HF_ENDPOINT")
        .and_then(|hub| hub.to_str())
        .unwrap_or(HUB);
    for file in [CONFIG, TOKENIZER, WEIGHTS] {
        let path = folder.join(file);
        if path.exists() {
            continue;
        }
        let url = format!("{}/{name}/resolve/main/{file}", hub.trim_end_matches('/'))
            .parse::<WebUrl>()?
            .url;
        let mut download = Client::new(environment)?
            .download(&url, MAX_FILE)?
            .ok_or_else(|| {
                unavailable(&url, "the server has no such thing")
                    .with_hint("name a public BERT model with safetensors weights")
            })?;
        layout.create()?;
        fs_err::create_dir_all(&folder)?;
        durable::write_shared(&path, |out| {
            std::io::copy(&mut download.file, out).with_path("write", &path)
        })?;
    }
    Ok(())
}
