//! Real skills, from the folder of repositories that `SKILLSTOW_CORPUS` names.

use crate::measure::{Bench, has, report};

const ARCHIVE: &str = "tar -cf - -C corpus/ . | zstd -q -3 >corpus.tar.zst";

pub fn size_and_bundle() {
    let Some(corpus) = std::env::var_os("SKILLSTOW_CORPUS") else {
        return println!("  skipped: SKILLSTOW_CORPUS is not set");
    };
    if !has("zstd") {
        return;
    }
    let bench = Bench::new();
    fs_err::os::unix::fs::symlink(fs_err::canonicalize(corpus).unwrap(), bench.path("corpus"))
        .unwrap();
    bench.run("for source in corpus/*; do skillstow add $source --all --on-conflict rename --yes --quiet; done");
    bench.run(ARCHIVE);
    let size_of = |path: &str| {
        bench.run(&format!(
            "find {path} -type f -exec cat {{}} + | wc -c >size"
        ));
        fs_err::read_to_string(bench.path("size"))
            .unwrap()
            .trim()
            .parse::<f64>()
            .unwrap()
            / 1e6
    };
    let (home, archive) = (size_of("home"), size_of("corpus.tar.zst"));
    println!(
        "  {:<34} {home:>6.2} MB          {:>5.2}x  tar | zstd -3 ({archive:.2} MB)",
        "size of the home",
        home / archive
    );

    bench.run("skillstow key | head -1 >signer");
    let by_tar =
        format!("{ARCHIVE}; mkdir tar-$ROUND; zstd -dc corpus.tar.zst | tar -xf - -C tar-$ROUND");
    let by_bundle = "skillstow bundle export all.tar; skillstow bundle import all.tar --trust $(cat signer) --yes --home home-$ROUND";
    let samples = bench.in_turn(9, "sync -f .", &[&by_tar, by_bundle]);
    report(
        "bundle export and import",
        samples[1],
        "tar | zstd -3, there and back",
        samples[0],
    );
}
