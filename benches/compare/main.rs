//! Runs skillstow and its baselines in turn on a seeded workload, and prints medians and ratios.
//!
//! `cargo bench` runs every suite, and `cargo bench -- NAME…` only those named.

#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "a benchmark prints, and fails by panicking"
)]

mod corpus;
mod curation;
mod deploy;
mod growth;
mod installers;
mod measure;
mod origins;
mod recipes;
mod retrieval;
mod scan;
mod tui;
mod watch;
mod workload;

const SUITES: &[(&str, fn())] = &[
    ("deploy", deploy::against_baselines),
    ("router", deploy::with_a_router),
    ("peers", deploy::against_peers),
    ("installers", installers::side_by_side),
    ("scale", deploy::at_ten_times_the_size),
    ("large-file", deploy::one_large_file),
    ("origins", origins::far_away),
    ("catalog", growth::large_catalog),
    ("curation", curation::at_ten_times_the_size),
    ("overlays", growth::many_overlays),
    ("targets", growth::many_targets),
    ("history", growth::long_history),
    ("retrieval", retrieval::quality),
    ("hook", retrieval::hook),
    ("scan", scan::beside_another_scanner),
    ("scan-growth", scan::on_hostile_input),
    ("watch", watch::save_to_copy),
    ("tui", tui::at_a_hundred_times_the_size),
    ("corpus", corpus::size_and_bundle),
    ("corpus-build", curation::corpus_at_ten_times_the_size),
    ("snapshot", recipes::snapshot_again),
];

fn main() {
    let named: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    if let Some(unknown) = named
        .iter()
        .find(|name| SUITES.iter().all(|(suite, _)| suite != name))
    {
        panic!("there is no suite `{unknown}`");
    }
    for (name, suite) in SUITES
        .iter()
        .filter(|(name, _)| named.is_empty() || named.iter().any(|chosen| chosen == name))
    {
        println!("\n{name}");
        suite();
    }
}
