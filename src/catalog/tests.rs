//! Tests of the catalog's rules: resolution, exclusion, policy and merging.

use std::collections::BTreeSet;

use toml_edit::DocumentMut;

use super::layout::CatalogDir;
use super::merge::three_way;
use super::{
    Catalog, Decision, Draft, ExcludedBy, Host, Policy, Reason, Relations, Resolution,
    ResolveRequest, Resolver, Set, Skill,
};
use crate::object::{Name, Tree, TreeId, TreePath};
use crate::skill::SkillId;
use crate::store::Store;
use crate::testing::{ScratchStore, check};
use crate::trust::RevokedTree;
use crate::util::document::read_toml;
use crate::util::merge3::Side;

fn id(text: &str) -> SkillId {
    text.parse().unwrap()
}

fn tree(store: &Store, text: &str) -> TreeId {
    let entries = [(
        Name::new("SKILL.md").unwrap(),
        store.draft_file(text.as_bytes()),
    )]
    .into();
    store.draft_tree(&Tree { entries })
}

fn edited<'a>(catalog: &Catalog<'a>, edit: impl FnOnce(&mut Draft<'a>)) -> Catalog<'a> {
    let mut draft = Draft::new(catalog.clone());
    edit(&mut draft);
    draft.finish().unwrap()
}

/// Returns a catalog in which each of `names` is accepted, with its name as its content.
fn catalog_of<'a>(store: &'a Store, names: &[&str]) -> Catalog<'a> {
    edited(&Catalog::at(store, None).unwrap(), |draft| {
        for name in names {
            let skill = Skill {
                accepted: Some(tree(store, name)),
                ..Skill::new(id(name))
            };
            draft.put_skill(&skill).unwrap();
        }
    })
}

fn with_skill<'a>(catalog: &Catalog<'a>, name: &str, edit: impl FnOnce(&mut Skill)) -> Catalog<'a> {
    let mut skill = catalog.known_skill(&id(name)).unwrap();
    edit(&mut skill);
    edited(catalog, |draft| draft.put_skill(&skill).unwrap())
}

fn with_file<'a>(catalog: &Catalog<'a>, path: TreePath, text: &str) -> Catalog<'a> {
    edited(catalog, |draft| {
        draft.set(path, Some(catalog.store.draft_file(text.as_bytes())));
    })
}

fn with_relations<'a>(catalog: &Catalog<'a>, name: &str, text: &str) -> Catalog<'a> {
    with_file(catalog, CatalogDir::Relations.path(name), text)
}

fn with_decision<'a>(catalog: &Catalog<'a>, name: &str, text: &str) -> Catalog<'a> {
    with_file(
        catalog,
        CatalogDir::Decisions.path(tree(catalog.store, name)),
        text,
    )
}

fn request_for(set: &str) -> ResolveRequest {
    let set: Set = read_toml("the set", set.as_bytes()).unwrap();
    ResolveRequest::of_set("pantry".parse().unwrap(), set)
}

fn resolve(catalog: &Catalog<'_>, set: &str) -> Resolution {
    let request = request_for(set);
    Resolver::new(catalog, [&request], None)
        .unwrap()
        .resolve(&request)
}

fn members(resolution: &Resolution) -> Vec<&str> {
    resolution.members().map(|(id, _)| id.as_str()).collect()
}

#[test]
fn a_member_brings_what_it_requires_and_goes_when_that_is_excluded() {
    let scratch = ScratchStore::new();
    let catalog = catalog_of(&scratch.store, &["kettle", "tea", "toast", "water"]);
    let catalog = with_relations(&catalog, "tea", "requires = ['kettle', 'water']");
    assert_eq!(
        members(&resolve(&catalog, "skills = ['tea']")),
        ["kettle", "tea", "water"]
    );

    let resolution = resolve(&catalog, "skills = ['tea']\nexclude = ['water']");
    assert!(members(&resolution).is_empty());
    assert!(
        resolution.skills[&id("tea")]
            .reasons
            .contains(&Reason::Lacks(id("water")))
    );
    assert!(!resolution.skills.contains_key(&id("kettle")));
}

#[test]
fn rules_pass_over_a_deprecated_skill_but_lists_and_requirements_take_it() {
    let scratch = ScratchStore::new();
    let catalog = catalog_of(&scratch.store, &["kettle", "tea"]);
    let catalog = with_skill(&catalog, "kettle", |skill| {
        skill.record.curation.deprecated = true;
    });
    assert_eq!(members(&resolve(&catalog, "rules = ['all']")), ["tea"]);
    assert_eq!(
        members(&resolve(&catalog, "skills = ['kettle']")),
        ["kettle"]
    );

    let catalog = with_relations(&catalog, "tea", "requires = ['kettle']");
    assert_eq!(
        members(&resolve(&catalog, "rules = ['all']")),
        ["kettle", "tea"]
    );
}

#[test]
fn conflicting_members_are_a_fault() {
    let scratch = ScratchStore::new();
    let catalog = catalog_of(&scratch.store, &["coffee", "tea"]);
    let catalog = with_relations(&catalog, "tea", "conflicts-with = ['coffee']");
    let faults = resolve(&catalog, "rules = ['all']").faults;
    assert_eq!(faults[0].to_string(), "`coffee` conflicts with `tea`");
    assert!(
        resolve(&catalog, "rules = ['all']\nexclude = ['coffee']")
            .faults
            .is_empty()
    );
}

#[test]
fn an_unreadable_record_makes_a_skill_unknown_and_not_absent() {
    let scratch = ScratchStore::new();
    let catalog = catalog_of(&scratch.store, &["tea"]);
    let catalog = with_file(&catalog, CatalogDir::Records.path("tea"), "held = maybe");
    let resolution = resolve(&catalog, "skills = ['tea', 'toast']");
    assert_eq!(Vec::from_iter(resolution.unknown.keys()), [&id("tea")]);
    assert!(
        resolution.skills[&id("toast")]
            .reasons
            .contains(&Reason::Absent)
    );
}

#[test]
fn a_folder_gets_a_skill_only_if_it_offers_what_the_skill_needs() {
    let scratch = ScratchStore::new();
    let catalog = catalog_of(&scratch.store, &["tea"]);
    let catalog = with_file(
        &catalog,
        CatalogDir::Records.path("tea"),
        "curation.needs = ['shell']",
    );
    let catalog = with_file(
        &catalog,
        CatalogDir::Sets.path("pantry"),
        "skills = ['tea']",
    );
    let assignment = read_toml("the assignment", b"sets = ['pantry']").unwrap();
    let excluded_by = |host: &Host| {
        let request = catalog.request_for(&assignment, Some(host));
        Resolver::new(&catalog, [&request], None)
            .unwrap()
            .resolve(&request)
            .skills[&id("tea")]
            .excluded_by
    };
    assert_eq!(excluded_by(&Host::default()), Some(ExcludedBy::Capability));
    let capabilities = ["shell".parse().unwrap()].into();
    assert_eq!(
        excluded_by(&Host {
            capabilities,
            ..Host::default()
        }),
        None
    );
}

#[test]
fn resolving_one_skill_agrees_with_resolving_all() {
    fn property(requirements: Vec<(u8, u8)>, listed: u8, excluded: u8) -> bool {
        const NAMES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
        let name = |number: u8| NAMES[usize::from(number % 8)];
        let scratch = ScratchStore::new();
        let catalog = edited(&catalog_of(&scratch.store, &NAMES), |draft| {
            for &(from, to) in requirements.iter().take(6) {
                let require = |relations: &mut Relations| {
                    relations.requires.insert(id(name(to)));
                };
                draft
                    .edit(CatalogDir::Relations.path(name(from)), require)
                    .unwrap();
            }
        });
        let set = format!(
            "skills = ['a', '{}']\nexclude = ['{}']",
            name(listed),
            name(excluded)
        );
        let all = resolve(&catalog, &set);
        let request = request_for(&set);
        NAMES.into_iter().map(id).all(|id| {
            let only = BTreeSet::from([id.clone()]);
            let one = Resolver::new(&catalog, [&request], Some(&only))
                .unwrap()
                .resolve(&request);
            one.skills.get(&id) == all.skills.get(&id)
        })
    }
    check(property as fn(_, _, _) -> bool);
}

#[test]
fn a_refused_tree_is_refused_under_any_name() {
    let scratch = ScratchStore::new();
    let tea = tree(&scratch.store, "tea");
    let catalog = catalog_of(&scratch.store, &["chai", "tea", "toast"]);
    let catalog = with_skill(&catalog, "chai", |skill| skill.accepted = Some(tea));
    let rejected = with_decision(&catalog, "tea", "rejected = true");
    let revoked = edited(&catalog, |draft| {
        draft
            .trust
            .revoked_trees
            .insert(tea, RevokedTree::default());
    });
    for catalog in [rejected, revoked] {
        assert_eq!(members(&resolve(&catalog, "rules = ['all']")), ["toast"]);
    }
}

#[test]
fn a_waiver_lifts_only_its_own_exclusion() {
    let scratch = ScratchStore::new();
    let catalog = catalog_of(&scratch.store, &["tea"]);
    let policy = TreePath::parse("policy.toml").unwrap();
    let catalog = with_file(&catalog, policy, "licenses.deploy = ['MIT']");
    let rules_with = |waived: &str| {
        let catalog = with_decision(
            &catalog,
            "tea",
            &format!("duplicate-of = 'chai'\nwaived = [{waived}]"),
        );
        let exclusions = catalog
            .exclusions(&id("tea"), tree(&scratch.store, "tea"), &[])
            .unwrap();
        Vec::from_iter(
            exclusions
                .iter()
                .map(|exclusion| exclusion.rule.to_string()),
        )
    };
    assert_eq!(rules_with(""), ["license", "duplicate"]);
    assert_eq!(rules_with("'license'"), ["duplicate"]);
    assert_eq!(rules_with("'duplicate'"), ["license"]);
}

#[test]
fn policy_refuses_unknown_keys_and_values_and_leaves_no_empty_table() {
    let mut document = DocumentMut::new();
    for (key, value) in [
        ("judge.min-safety", "11"),
        ("scan.block", "tea"),
        ("licenses.deploy", "tea"),
        ("tea.cups", "1"),
    ] {
        assert!(
            Policy::set(&mut document, key, &[value.into()]).is_err(),
            "{key}"
        );
    }
    Policy::set(
        &mut document,
        "judge.block",
        &["Secret-Leak, no steps".into()],
    )
    .unwrap();
    assert_eq!(
        document.to_string(),
        "[judge]\nblock = [\"secret_leak\", \"no_steps\"]\n"
    );
    Policy::set(&mut document, "judge.block", &[]).unwrap();
    assert!(document.is_empty());
}

#[test]
fn changes_to_different_keys_of_a_record_merge_alike_on_both_machines() {
    let scratch = ScratchStore::new();
    let base = catalog_of(&scratch.store, &["tea"]);
    let one = with_decision(&base, "tea", "waived = ['license']\nreason = 'a'");
    let other = with_decision(&base, "tea", "waived = ['verdict']\nreason = 'b'");
    let expected = Decision {
        waived: ["license".into(), "verdict".into()].into(),
        reason: Some("b".into()),
        ..Decision::default()
    };
    for (ours, theirs) in [(&one, &other), (&other, &one)] {
        let merged = three_way(&base, ours, theirs, Side::Ours).unwrap();
        assert!(merged.conflicts.is_empty());
        assert_eq!(
            merged
                .catalog
                .decision(tree(&scratch.store, "tea"))
                .unwrap(),
            expected
        );
    }
}

#[test]
fn a_conflicting_skill_is_taken_whole_from_the_preferred_side() {
    let scratch = ScratchStore::new();
    let base = catalog_of(&scratch.store, &["tea"]);
    let ours = with_skill(&base, "tea", |skill| {
        skill.accepted = Some(tree(&scratch.store, "green"));
        skill.record.held = true;
    });
    let changed = with_skill(&base, "tea", |skill| {
        skill.accepted = Some(tree(&scratch.store, "black"));
    });
    let removed = edited(&base, |draft| draft.remove_skill(&id("tea")));
    for theirs in [&changed, &removed] {
        for (prefer, winner) in [(Side::Ours, &ours), (Side::Theirs, theirs)] {
            let merged = three_way(&base, &ours, theirs, prefer).unwrap();
            assert_eq!(Vec::from_iter(merged.conflicts), ["tea"]);
            assert_eq!(merged.catalog.root(), winner.root());
        }
    }
}

#[test]
fn the_cache_of_a_large_catalog_follows_every_change() {
    let scratch = ScratchStore::new();
    let store = &scratch.store;
    let names: Vec<_> = (0..2001).map(|number| format!("s{number}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let first = with_skill(&catalog_of(store, &names), "s1", |skill| {
        skill.record.alias = true;
    });
    store.publish(&scratch.lock).unwrap();
    first.all_candidates().unwrap();
    assert!(store.layout().cache("candidates-v1").exists());

    let second = with_skill(&first, "s2", |skill| {
        skill.record.curation.deprecated = true;
    });
    let second = with_file(&second, CatalogDir::Records.path("s3"), "not TOML");
    let second = edited(&second, |draft| {
        draft.remove_skill(&id("s4"));
        let new = Skill {
            pending: Some(tree(store, "new")),
            ..Skill::new(id("s10a"))
        };
        draft.put_skill(&new).unwrap();
    });
    for catalog in [first, second] {
        let cached = catalog.all_candidates().unwrap();
        let read = catalog
            .candidates_among(catalog.skill_ids().unwrap())
            .unwrap();
        assert!(cached == read);
    }
}
