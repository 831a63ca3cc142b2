//! Replaying all of a project's skills on clean upstream, in a new folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::notes::Notes;
use super::plan::{DryRun, Job, RecipePlan, Run};
use super::{RecipeContext, RecipeOptions, description, recipe_context};
use crate::home::Home;
use crate::object::TreePath;
use crate::project::{FILE, LOCK, MARKER, PinOrigin, VENDOR};
use crate::recipe::git::{Checkout, Tip};
use crate::recipe::session::{Interpreter, RecipeSkill};
use crate::recipe::snapshot::Snapshotter;
use crate::recipe::upstream::{DESCRIPTION, Description, Marker};
use crate::recipe::worktree::{File, Worktree};
use crate::util::code::Code;
use crate::util::error::{Error, IoContext as _, Result, if_found};
use crate::util::notice::{Need, pluralize};
use crate::util::path::RealPath;

struct Rebuild {
    upstream: CleanUpstream,
    folder: RealPath,
    stack: Vec<RecipeSkill>,
    /// The project's file and lock, and the skills that live in it.
    carried: BTreeMap<TreePath, File>,
    /// The project's changes that belong to no skill.
    uncaptured: usize,
    /// The migrations that the old project's data is not known to have had.
    unmigrated: BTreeSet<String>,
    keep_going: bool,
}

/// A commit of upstream's, to be checked out anywhere.
pub(crate) struct CleanUpstream {
    checkout: Checkout,
    pub(crate) tip: Tip,
    pub(crate) description: Description,
    /// The file of `description`, which may be the project's own.
    description_file: Option<File>,
}

impl CleanUpstream {
    pub(crate) fn of(context: &RecipeContext<'_>) -> Result<Self> {
        let checkout = context.whole_repository()?;
        let tip = context.upstream_or_head(&checkout)?;
        let head = checkout.head()?;
        let mut description_file = description::file_for(context, &checkout, &tip)?;
        // What has been added to the file since an earlier revision is not about that revision.
        if tip.remote.is_none() && tip.commit != head && checkout.contains(&head, &tip.commit) {
            let path = TreePath::parse(DESCRIPTION)?;
            let then = checkout.files_at(&tip.commit, &[path.clone()].into())?.remove(&path);
            description_file = then.or(description_file);
        }
        let description = Description::read(description_file.as_ref())?;
        Ok(Self { checkout, tip, description, description_file })
    }

    /// It is deleted with the first of the two.
    pub(crate) fn scratch_copy(&self) -> Result<(tempfile::TempDir, RealPath)> {
        let scratch =
            tempfile::tempdir().with_path("create a folder in", tempfile::env::temp_dir())?;
        let root = RealPath::resolve(scratch.path())?;
        self.checkout.copy_to(&root, &self.tip).map(|()| (scratch, root))
    }

    pub(crate) fn set_up(&self, session: &mut Interpreter<'_>) -> Result<()> {
        self.description
            .setup(&self.tip.commit)
            .iter()
            .try_for_each(|call| session.execute(call).map(drop))
    }
}

/// Plans making `folder` a checkout of upstream with all of the nearest project's skills on it.
pub(crate) fn plan_rebuild<'a>(
    home: &'a Home,
    folder: Option<&Path>,
    options: RecipeOptions,
) -> Result<RecipePlan<'a>> {
    let context = recipe_context(home, options)?;
    let beside = || format!("{}-rebuilt", context.root);
    let folder = home.environment.real_path(folder.unwrap_or(Path::new(&beside())))?;
    if folder.starts_with(&context.root)
        || if_found(fs_err::read_dir(&*folder))?.is_some_and(|mut entries| entries.next().is_some())
    {
        return Err(Error::invalid(
            format!("`{folder}` is inside the project, or is not empty"),
            "name a new folder elsewhere",
        ));
    }
    let (upstream, stack) = (CleanUpstream::of(&context)?, context.locked_stack(|_| false)?);
    let mut session = context.session(None)?;
    stack.iter().try_for_each(|skill| session.share_values(skill))?;

    let lock = &session.project.lock;
    let origins = lock
        .pins
        .values()
        .map(|pin| &pin.origin)
        .chain(stack.iter().map(|skill| &skill.entry.origin));
    let within = origins.filter_map(|origin| {
        if let PinOrigin::Project(path) = origin { Some(Ok(path.clone())) } else { None }
    });
    let own = within.chain([FILE, LOCK, VENDOR].map(TreePath::parse)).collect::<Result<_>>()?;
    let mut carried = BTreeMap::new();
    for path in Snapshotter::new(&home.store, &context.root)?
        .survey(&own)?
        .paths()
        .filter(|path| own.iter().any(|own| own.contains(path)))
    {
        carried.extend(session.tree.read(path)?.map(|file| (path.clone(), file)));
    }
    let description_path = TreePath::parse(DESCRIPTION)?;
    let mut uncaptured = 0;
    if let Some(base) = upstream.checkout.common_commit("HEAD", &upstream.tip.commit) {
        let changes = context.uncaptured(&session, &base)?;
        uncaptured = changes.keys().filter(|path| **path != description_path).count();
    }
    if let Some(file) = &upstream.description_file {
        carried.insert(description_path, file.clone());
    }
    let mut unmigrated = upstream.description.ids();
    if let Ok(Some(marker)) = Marker::load(&session.tree) {
        unmigrated = &unmigrated - &marker.migrations;
    }
    let keep_going = context.options.keep_going;
    context.plan(Rebuild { upstream, folder, stack, carried, uncaptured, unmigrated, keep_going })
}

impl Rebuild {
    fn carry_over(&self, root: &RealPath) -> Result<()> {
        let mut tree = Worktree::open(root)?;
        self.carried.iter().try_for_each(|(path, file)| tree.write(path, Some(file.clone())))?;
        tree.flush()
    }

    fn work(&self, session: &mut Interpreter<'_>) -> Result<()> {
        let CleanUpstream { tip, description, .. } = &self.upstream;
        if self.uncaptured > 0 {
            let message = format!(
                "the project's changes to {} belong to no skill, and are left behind; `skillstow recipe capture NAME` makes them one",
                pluralize(self.uncaptured, "file")
            );
            session.transcript.notices.warn(Code::Uncaptured, message);
        }
        if !self.unmigrated.is_empty() {
            let ids = Vec::from_iter(self.unmigrated.iter().map(String::as_str)).join(", ");
            let message = format!(
                "the new folder is stamped for new data, and the old data may lack these migrations: {ids}; if you copy it over, delete `{MARKER}` there and run `skillstow recipe upgrade`, which asks about them"
            );
            session.transcript.notices.warn(Code::UnmigratedData, message);
        }
        self.upstream.set_up(session)?;
        session.replay(&self.stack, self.keep_going)?;
        session.test_stack(&self.stack, description.tests(&tip.commit), self.keep_going)?;
        Marker::new(description, Some(tip.clone()), None).save(&mut session.tree)
    }

    fn build(&self, run: &mut Run<'_>) -> Result<()> {
        let (context, layout) = (run.context, run.context.home.store.layout());
        self.upstream.checkout.copy_to(&self.folder, &self.upstream.tip)?;
        self.carry_over(&self.folder)?;
        let surveyor = Snapshotter::new(&context.home.store, &self.folder)?;
        let mut session = context.session_in(&self.folder, Some(run.live(&surveyor)))?;
        let done = self.work(&mut session).and_then(|()| session.settle());
        run.outcome.take(session.transcript);
        done?;
        let mut notes = Notes::load(layout, &self.folder)?;
        notes.allow(&run.outcome.commands);
        (notes.running, notes.paused, notes.kept) =
            (None, None, session.records.stored().collect());
        context.tidy(&self.folder)?;
        context.with_home(|_| notes.save(layout))
    }
}

impl Job for Rebuild {
    fn message(&self) -> String {
        format!("Rebuild in {} on upstream's commit {:.12}", self.folder, self.upstream.tip.commit)
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        self.stack.iter().collect()
    }

    fn rehearse(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        let (_scratch, root) = self.upstream.scratch_copy()?;
        self.carry_over(&root)?;
        DryRun::of(context.session_in(&root, None)?, |session| self.work(session))
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        // This fails if anything has come into it since, so that only our own work is ever deleted.
        let was_there = if_found(fs_err::remove_dir(&*self.folder))?.is_some();
        fs_err::create_dir_all(&*self.folder)?;
        let Err(error) = self.build(run) else {
            run.outcome.applied = true;
            return Ok(());
        };
        run.outcome.fail(&error);
        fs_err::remove_dir_all(&*self.folder)?;
        was_there.then(|| fs_err::create_dir(&*self.folder)).transpose()?;
        run.outcome
            .needs
            .push(Need::manual(Code::Restored, format!("nothing is left in `{}`", self.folder)));
        Ok(())
    }
}
