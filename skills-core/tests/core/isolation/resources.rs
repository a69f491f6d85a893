//! What workers use.

use serde_json::json;
use skills_core::health::Light;

use super::executor;
use crate::support::code;

#[tokio::test]
async fn passing_a_limit_exhausts_resources_and_the_next_call_works() {
    for (skill, what, limit) in [
        ("cell_small", "spike", "memory limit of 100MiB"),
        ("cell_small", "leak", "memory limit of 100MiB"),
        ("cell_small", "grab", "memory limit of 100MiB"),
        ("cell_small", "share", "memory limit of 100MiB"),
        ("cell_lazy", "spin", "CPU limit of 15%/400ms"),
    ] {
        let executor = executor(skill).await;
        let reply = executor.call_json(skill, json!({"what": what}).to_string()).await;
        assert_eq!(code(&reply), "RESOURCE_EXHAUSTION", "{what}");
        assert!(reply.error().unwrap().message().contains(limit), "{reply}");
        assert_eq!(code(&executor.call_json(skill, r#"{"what": "rest"}"#).await), "ok");
    }
}

#[tokio::test]
async fn a_child_that_is_starting_does_not_count_its_parents_memory_again() {
    let reply = executor("cell_small").await.call_json("cell_small", r#"{"what": "spawn"}"#).await;
    assert_eq!(code(&reply), "ok");
}

#[tokio::test]
async fn entropy_tells_a_steady_skill_from_an_erratic_one() {
    for (sometimes, light) in
        [("", Light::Green), ("spike", Light::Yellow), ("read", Light::Yellow)]
    {
        let executor = executor("cell").await;
        // However heavy the first call is, it is left out.
        for what in [&["spike"][..], &[sometimes; 4], &[""; 26]].concat() {
            assert!(executor.call_json("cell", json!({"what": what}).to_string()).await.is_ok());
        }
        let monitor = executor.health("cell").unwrap();
        let (assessment, resources) = (monitor.assessment(), monitor.window().resources);
        assert_eq!([resources.cpu.count, resources.memory.count, resources.io.count], [30; 3]);
        assert_eq!(assessment.light, light, "{assessment:?} {resources:?}");
    }
}
