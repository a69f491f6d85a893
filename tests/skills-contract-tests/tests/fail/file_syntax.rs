skills_core::contract!(mod indentation = "tests/faulty/indentation.yaml");
skills_core::contract!(mod repeated_key = "tests/faulty/repeated_key.yaml");
skills_core::contract!(mod two_documents = "tests/faulty/two_documents.yaml");
skills_core::contract!(mod tag = "tests/faulty/tag.yaml");
skills_core::contract!(mod empty = "tests/faulty/empty.yaml");
skills_core::contract!(mod json_syntax = "tests/faulty/json_syntax.json");

fn main() {}
