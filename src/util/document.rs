//! Reads and writes typed TOML and JSON documents that people and newer programs also write.

use std::fmt::Display;
use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use super::diff::Diff;
use super::encoding::BOM;
use super::error::{Error, Result, check_version};
use super::toml::line_of;

/// Reads the keys of a TOML document that `T` knows. `what` names the document in errors.
pub(crate) fn read_toml<T: DeserializeOwned>(what: impl Display, bytes: &[u8]) -> Result<T> {
    let text = std::str::from_utf8(bytes).map_err(|_| Error::damaged(&what, "it is not UTF-8"))?;
    toml_edit::de::from_str(text).map_err(|error| {
        let line = line_of(text, error.span());
        let cause = text
            .lines()
            .nth(line - 1)
            .and_then(odd_space)
            .unwrap_or(error.message());
        Error::damaged(what, format!("line {line}: {cause}")).with_source(error)
    })
}

/// Explains a syntax error in `text` that is caused by an invisible no-break space, if there is
/// one.
pub(crate) fn odd_space(text: &str) -> Option<&'static str> {
    text.contains('\u{a0}')
        .then_some("a no-break space stands for a plain one")
}

/// Like [`read_toml`], but keys match in any letter case. `T`'s keys must be lower case.
pub(crate) fn read_toml_in_any_case<T: DeserializeOwned>(
    what: impl Display,
    bytes: &[u8],
) -> Result<T> {
    let as_typed: Value = read_toml(&what, bytes)?;
    let mut lowered = Value::Null;
    copy_with_lowercase_keys(&mut lowered, &as_typed);
    // Read the text too, since only its errors have line numbers.
    let exact = read_toml(&what, bytes)?;
    Ok(serde_json::from_value(lowered).unwrap_or(exact))
}

/// Copies `value` over `into`. Tables whose names differ only in case are merged.
fn copy_with_lowercase_keys(into: &mut Value, value: &Value) {
    match value.as_object() {
        Some(table) if into.is_null() || into.is_object() => {
            for (key, value) in table {
                copy_with_lowercase_keys(&mut into[key.to_lowercase()], value);
            }
        }
        _ => into.clone_from(value),
    }
}

/// Writes `value` over the `old` document, keeping its comments and the keys unknown to `T`.
pub(crate) fn write_toml<T>(what: impl Display, old: Option<&[u8]>, value: &T) -> Result<String>
where
    T: Serialize + DeserializeOwned,
{
    match old {
        Some(old) => patch_toml(&what, old, Diff::new(&read_toml(&what, old)?, value)),
        None => render(&what, value),
    }
}

/// Applies a change of value to `document`. Keys that the change leaves alone keep whatever the
/// document has now.
pub(crate) fn patch_toml<T: Serialize>(
    what: impl Display,
    document: &[u8],
    change: Diff<&T>,
) -> Result<String> {
    let parse = |text: &str| {
        text.parse::<DocumentMut>()
            .map_err(|error| Error::damaged_by(&what, error))
    };
    let before = parse(&render(&what, change.before)?)?;
    let after = parse(&render(&what, change.after)?)?;
    let mut document = parse(&String::from_utf8_lossy(document))?;
    patch(document.as_table_mut(), before.as_table(), after.as_table());
    Ok(document.to_string())
}

fn render(what: impl Display, value: &impl Serialize) -> Result<String> {
    toml_edit::ser::to_string_pretty(value).map_err(|error| Error::damaged_by(what, error))
}

/// Makes in `document` the changes that lead from `before` to `after`.
fn patch(document: &mut dyn TableLike, before: &dyn TableLike, after: &dyn TableLike) {
    for (key, _) in before.iter().filter(|(key, _)| !after.contains_key(key)) {
        document.remove(key);
    }
    for (key, new) in after.iter() {
        let old = before.get(key);
        let Some(new_table) = new.as_table_like() else {
            if old.is_none_or(|old| old.to_string() != new.to_string()) {
                document.insert(key, new.clone());
            }
            continue;
        };
        if let Some(table) = document.get_mut(key).and_then(Item::as_table_like_mut) {
            // `before` has no table that was empty, yet the document's may hold unknown keys.
            let empty = toml_edit::Table::new();
            patch(
                table,
                old.and_then(Item::as_table_like).unwrap_or(&empty),
                new_table,
            );
        } else {
            document.insert(key, without_position(new.clone()));
        }
    }
}

/// Clears the position and comments of each table in `item`, so that it can go into another
/// document.
pub(crate) fn without_position(mut item: Item) -> Item {
    if let Item::Table(table) = &mut item {
        table.set_position(None);
        table.decor_mut().clear();
        for (_, child) in table.iter_mut() {
            *child = without_position(std::mem::take(child));
        }
    }
    item
}

/// Reads a JSON object with a `version` field, telling a newer format from damage.
pub(crate) fn read_json<T: DeserializeOwned + Versioned>(
    what: impl Display,
    bytes: &[u8],
) -> Result<T> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }

    let bytes = bytes.strip_prefix(BOM.as_bytes()).unwrap_or(bytes);
    match serde_json::from_slice::<T>(bytes) {
        Ok(value) => {
            check_version(what, value.version(), T::VERSION)?;
            Ok(value)
        }
        Err(error) => {
            if let Ok(header) = serde_json::from_slice::<Header>(bytes) {
                check_version(&what, header.version, T::VERSION)?;
            }
            Err(Error::damaged(what, error))
        }
    }
}

/// Renders a JSON document for people to read as well.
pub(crate) fn write_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write_json_to(&mut bytes, value)?;
    Ok(bytes)
}

pub(crate) fn write_json_to(out: &mut dyn io::Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    out.write_all(b"\n")
}

/// A document that states its format version.
pub(crate) trait Versioned {
    const VERSION: u32 = 1;

    fn version(&self) -> u32;
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Teapot {
        cups: u32,
        lid: Option<bool>,
        #[serde(default)]
        leaves: BTreeMap<String, Leaf>,
    }

    #[derive(Serialize, Deserialize)]
    struct Leaf {
        grams: u32,
    }

    #[test]
    fn an_edit_keeps_comments_and_unknown_keys() {
        let old = "# mine\ncolour = 'red'\ncups = 2\nlid = true\n\n\
                   [leaves.green]\ngrams = 1\nfrom = 'Uji'\n";
        let mut pot: Teapot = read_toml("pot", old.as_bytes()).unwrap();
        pot.lid = None;
        pot.leaves.insert("green".into(), Leaf { grams: 3 });
        pot.leaves.insert("black".into(), Leaf { grams: 4 });
        assert_eq!(
            write_toml("pot", Some(old.as_bytes()), &pot).unwrap(),
            "# mine\ncolour = 'red'\ncups = 2\n\n[leaves.green]\ngrams = 3\nfrom = 'Uji'\n\n\
             [leaves.black]\ngrams = 4\n"
        );
    }

    #[test]
    fn a_syntax_error_names_its_line() {
        let error = read_toml::<Teapot>("pot", b"cups = 2\nlid = maybe\n")
            .err()
            .unwrap();
        assert!(
            error.to_string().starts_with("pot is damaged: line 2:"),
            "{error}"
        );
    }
}
