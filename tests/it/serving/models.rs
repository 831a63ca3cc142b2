//! The real models, from Hugging Face, if `SKILLSTOW_TEST_MODELS` is set.

use crate::harness::{Machine, Run, skip};

#[test]
fn fetched_models_find_by_meaning_and_a_damaged_one_is_done_without() {
    if std::env::var_os("SKILLSTOW_TEST_MODELS").is_none() {
        return skip("SKILLSTOW_TEST_MODELS is not set");
    }
    let machine = Machine::library();
    assert!(machine.finds("excel workbook").is_empty());
    let network = std::env::vars().filter(|(name, _)| {
        name.starts_with("SSL_") || name.ends_with("_PROXY") || name == "HF_ENDPOINT"
    });
    Run::of(machine.command("model fetch").envs(network)).exits(0);
    assert_eq!(machine.finds("excel workbook --offline")[0], "sheets");
    assert!(
        machine
            .serves("", "What is the weather in Lisbon?")
            .is_empty()
    );
    machine.write(
        "home/models/sentence-transformers/all-MiniLM-L6-v2/model.safetensors",
        "torn",
    );
    machine
        .ok("search canary")
        .prints("deploy")
        .says("going on without embeddings");
}
