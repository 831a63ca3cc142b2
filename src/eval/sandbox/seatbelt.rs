//! Confines a run on macOS, with a profile for the system's sandbox, which is known as Seatbelt.

use std::ffi::OsString;
use std::path::Path;

use super::programs::Shown;
use super::visibility::{Network, Visibility};

/// This is not looked for on `PATH`, where another program could stand in for it.
pub(super) const LAUNCHER: &str = "/usr/bin/sandbox-exec";

/// Returns the arguments for `sandbox-exec`. Of the rules that match, the last one decides.
pub(super) fn arguments(
    visibility: &Visibility,
    writable: &Path,
    network: Network,
) -> Vec<OsString> {
    let mut profile = Profile {
        text: include_str!("base.sb").into(),
        parameters: Vec::new(),
    };
    if network == Network::Shared {
        profile.text.push_str(include_str!("network.sb"));
    }
    for hidden in &visibility.hidden {
        profile.add_rule("deny file-read-data file-read-xattr", hidden);
    }
    for entry in &visibility.shown {
        // A link needs no rule, since following one reads only metadata.
        if let Shown::Contents(path) = entry {
            profile.add_rule("allow file-read-data file-read-xattr", path);
        }
    }
    if let Some(private) = &visibility.private {
        profile.add_rule("deny file-read-data file-read-xattr", private);
    }
    profile.add_rule("allow file-read-data file-read-xattr file-write*", writable);

    let mut arguments = vec!["-p".into(), profile.text.into()];
    arguments.extend(profile.parameters);
    arguments
}

struct Profile {
    text: String,
    /// The paths are passed as parameters, so that none can be taken for a part of the profile.
    parameters: Vec<OsString>,
}

impl Profile {
    /// Adds a rule for `path` and all beneath it.
    fn add_rule(&mut self, rule: &str, path: &Path) {
        let name = format!("PATH_{}", self.parameters.len());
        self.text
            .push_str(&format!("({rule} (subpath (param \"{name}\")))\n"));
        // The sandbox compares real paths, and `/tmp` and `/var` are links.
        let mut parameter = OsString::from(format!("-D{name}="));
        parameter.push(fs_err::canonicalize(path).unwrap_or_else(|_| path.into()));
        self.parameters.push(parameter);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_out_of_the_profile_and_later_rules_override_earlier_ones() {
        let visibility = Visibility {
            hidden: vec!["/Users".into()],
            shown: vec![Shown::Contents("/Users/a\") (allow default".into())],
            private: Some("/Users/a/home".into()),
        };
        let arguments = arguments(&visibility, Path::new("/Users/a/run"), Network::None);
        let profile = arguments[1].to_str().unwrap();
        assert!(!profile.contains("allow default") && !profile.contains("network"));
        let rules = profile.lines().filter(|line| line.contains("param"));
        let verdicts: Vec<_> = rules.map(|rule| rule.split(' ').next().unwrap()).collect();
        assert_eq!(verdicts, ["(deny", "(allow", "(deny", "(allow"]);
        assert_eq!(
            arguments[2..],
            [
                "-DPATH_0=/Users",
                "-DPATH_1=/Users/a\") (allow default",
                "-DPATH_2=/Users/a/home",
                "-DPATH_3=/Users/a/run"
            ]
        );
    }
}
