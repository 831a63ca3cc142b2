//! Decides on incoming history, for `clone`, `pull`, `commit` and `bundle import`.

use super::flags::{Prefer, ThenSync};
use crate::catalog::ProfileName;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::prompt;
use crate::home::Home;
use crate::plan::merge::{Incoming, MergeOptions, plan_merge};
use crate::trust::Fingerprint;
use crate::util::error::Result;
use crate::util::merge3::Side;

#[derive(clap::Args)]
pub(super) struct MergeArgs {
    /// Trust this signer from now on, as `skillstow key` names it there. May repeat
    #[arg(long, value_name = "FINGERPRINT")]
    trust: Vec<Fingerprint>,
    /// Whose version stays where both sides changed the same thing
    #[arg(long, value_name = "SIDE")]
    prefer: Option<Prefer>,
    /// Leave this history for the incoming one, if a key signed in it after its revocation
    #[arg(long)]
    drop_revoked: bool,
    #[command(flatten)]
    then: ThenSync,
}

/// Which profile this machine uses afterwards.
pub(super) enum Profile {
    /// The one that it uses now.
    Keep,
    Named(ProfileName),
    /// One that the person chooses, if the catalog has any but the default.
    Offer,
}

impl MergeArgs {
    /// Plans the merge, asks about unknown signers and the profile, and carries the plan out.
    pub(super) fn run(
        self,
        context: &Context<'_>,
        home: &Home,
        incoming: &Incoming,
        profile: Profile,
    ) -> Result<Exit> {
        let mut options = MergeOptions {
            trust: self.trust,
            prefer: self.prefer.map(Side::from),
            drop_revoked: self.drop_revoked,
            sync: self.then.options(context),
            ..MergeOptions::default()
        };
        if let Profile::Named(name) = &profile {
            options.profile = Some(name.clone());
        }
        let mut plan = plan_merge(home, incoming, options.clone())?;
        // `--yes` is no answer to this question.
        if context.ui.interactive && !plan.unknown_signers().is_empty() {
            for key in plan.unknown_signers() {
                let question = format!(
                    "This history is signed by {key}. Is that what `skillstow key` prints there, \
                     and do you trust it?"
                );
                if !prompt::confirm(&question)? {
                    return context.carry_out(home, plan);
                }
                options.trust.push(key.clone());
            }
            plan = plan_merge(home, incoming, options.clone())?;
        }

        let mut profiles = plan.profiles()?;
        if matches!(profile, Profile::Offer)
            && profiles.iter().any(|name| *name != ProfileName::default())
        {
            let names: Vec<_> = profiles.iter().map(ToString::to_string).collect();
            if !context.may_ask() {
                context.ui.hint(format_args!(
                    "the catalog has the profiles {}; `--profile NAME` chooses one",
                    names.join(", ")
                ));
            } else if let Some(chosen) = prompt::choose("Profile for this machine", &names)? {
                options.profile = Some(profiles.swap_remove(chosen));
                plan = plan_merge(home, incoming, options)?;
            }
        }
        context.carry_out(home, plan)
    }
}
