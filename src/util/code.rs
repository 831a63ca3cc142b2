//! The stable names of needs and warnings.

/// Makes an enum of stable names behave like the string that it stands for: it prints, serialises,
/// compares and dereferences as that string. The enum must derive `strum::IntoStaticStr`.
macro_rules! string_like {
    ($visibility:vis $name:ident) => {
        impl $name {
            /// Returns the name as JSON and the manual spell it.
            $visibility fn as_str(self) -> &'static str {
                self.into()
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                self.as_str()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                self.as_str() == other
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.as_str() == *other
            }
        }

        impl PartialEq<$name> for &str {
            fn eq(&self, other: &$name) -> bool {
                *self == other.as_str()
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error>
            where
                S: serde::Serializer,
            {
                serializer.serialize_str(self.as_str())
            }
        }

        // The schema is an open string, since later versions add names.
        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                <str>::schema_name()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                <str>::json_schema(generator)
            }
        }
    };
}
pub(crate) use string_like;

/// The kind of a need or warning. Its name in JSON is the variant's name in kebab case, and it
/// prints and compares as that string.
///
/// Programs match on these names, so none is ever changed. New ones may come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[cfg_attr(test, derive(strum::EnumString))]
#[strum(serialize_all = "kebab-case")]
#[allow(
    missing_docs,
    reason = "the message that comes with a code explains it"
)]
#[non_exhaustive]
pub enum Code {
    Absorbed,
    AgentCuts,
    AgentDiffers,
    AgentRefuses,
    Ahead,
    Alike,
    AmbiguousValue,
    BasePurged,
    BaseUnknown,
    Behind,
    BeneathRepository,
    Blocked,
    Broken,
    Busy,
    ChangedByCommand,
    Checkout,
    Commands,
    CommittedStubs,
    Conflict,
    Conflicted,
    Consent,
    CouldNotCheck,
    Customized,
    Cycle,
    Damaged,
    DanglingLink,
    Differs,
    DirtyEvidence,
    DoubleExposure,
    Drifted,
    Edited,
    EditedCopy,
    EditsKept,
    EditsReplaced,
    Empty,
    Failed,
    FarBehind,
    Foreign,
    Frozen,
    Generated,
    GitFiles,
    HalfMigrated,
    Gone,
    Held,
    Indexing,
    Interrupted,
    Invalid,
    InvalidInput,
    Investigating,
    Io,
    Irreversible,
    Kept,
    Left,
    LeftOut,
    LeftWaiting,
    Leftover,
    LfsPointer,
    License,
    LinkOutsideProject,
    ListingBudget,
    LocalFile,
    LocalFiles,
    LocalOrigin,
    LockOutdated,
    MigrationFailed,
    Missing,
    MovesHead,
    Needed,
    NewKey,
    NewRisk,
    NewRole,
    NewSkills,
    NoBackup,
    NoBase,
    NoEmbeddings,
    NoGrader,
    NoOrigin,
    NoProfile,
    NoRemote,
    NotAccepted,
    NotAsked,
    NotDone,
    NotEdited,
    NotFound,
    NotServed,
    NotIgnored,
    NotInstalled,
    NotManaged,
    NotRouted,
    NotSearched,
    NotSuperseded,
    NotTraced,
    NotUpgraded,
    NotWriter,
    NothingAccepted,
    OnNoRemote,
    OriginChanged,
    OtherHome,
    Outdated,
    Outdone,
    OutsideProject,
    Overlap,
    OverlayDropped,
    OverlayGone,
    Overwritten,
    PluginMissing,
    PoolBehind,
    PoolEdited,
    Project,
    ProjectMembership,
    ProjectPolicy,
    ProjectProfile,
    ProjectSource,
    ProvenanceChanged,
    PurgedElsewhere,
    Recovered,
    Refused,
    Rejected,
    RemoteUnavailable,
    Rendering,
    Requirement,
    RequirementLeftOut,
    Restored,
    Revoked,
    Rotate,
    RoutingMetadata,
    SameSecret,
    SecretWithheld,
    SeenTwice,
    Selection,
    SetupFailed,
    Shadowed,
    SharedFiles,
    SharedFolder,
    SharedHistory,
    SignatureVoided,
    Skipped,
    SourceNotAllowed,
    SourceUnavailable,
    SourcesDiffer,
    StageFailed,
    Staged,
    Stale,
    StalePlan,
    StaleStubs,
    StepFailed,
    StillAtSource,
    StillDisabled,
    StillDrifted,
    StillInBackups,
    StillInPool,
    StillInProject,
    StillListed,
    StillOnRemote,
    StillPinned,
    Stubs,
    TagMoved,
    TestFailed,
    TestsFailed,
    TooNew,
    Trust,
    Unavailable,
    Uncaptured,
    UnclearChanges,
    Unconfined,
    Unfinished,
    Unguarded,
    Unjudged,
    UnknownAttribute,
    UnknownKey,
    UnknownMigrations,
    UnknownVersion,
    Unmanaged,
    UnmetRequirement,
    UnmigratedData,
    Unobtainable,
    Unpinned,
    Unpushed,
    UnreadableLock,
    Unresolvable,
    Unresolved,
    UnsavedData,
    Unsigned,
    UnsignedEdits,
    Untidy,
    UnusedValue,
    Unverified,
    Value,
    ValueKept,
    Verdict,
    Waiting,
}

string_like!(pub Code);

#[cfg(test)]
mod tests {
    use super::Code;

    #[test]
    fn every_code_in_the_manuals_table_exists() {
        let manual = include_str!("../../docs/reference/json.md");
        let (_, table) = manual.split_once("| Code | Means |").unwrap();
        let rows = table.lines().skip(2).take_while(|row| !row.is_empty());
        let mut count = 0;
        for row in rows {
            for name in row.split('|').nth(1).unwrap().split(',') {
                let name = name.trim().trim_matches('`');
                assert!(name.parse::<Code>().is_ok(), "{name}");
                count += 1;
            }
        }
        assert!(count > 50, "{count}");
    }
}
