skills_core::contract!(mod unknown_keys = "tests/faulty/unknown_keys.yaml");
skills_core::contract!(mod missing_key = "tests/faulty/missing_key.yaml");
skills_core::contract!(mod wrong_values = "tests/faulty/wrong_values.yaml");
skills_core::contract!(mod broken_rules = "tests/faulty/broken_rules.yaml");

fn main() {}
