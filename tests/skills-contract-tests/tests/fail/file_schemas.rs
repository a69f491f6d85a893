skills_core::contract!(mod input_not_object = "tests/faulty/input_not_object.yaml");
skills_core::contract!(mod types = "tests/faulty/types.yaml");
skills_core::contract!(mod references = "tests/faulty/references.yaml");
skills_core::contract!(mod constraints = "tests/faulty/constraints.yaml");
skills_core::contract!(mod meta_schema = "tests/faulty/meta_schema.yaml");
skills_core::contract!(mod unsatisfiable = "tests/faulty/unsatisfiable.yaml");
skills_core::contract!(mod secret_output = "tests/faulty/secret_output.yaml");
skills_core::contract!(mod closed = "tests/faulty/closed.yaml");
skills_core::contract!(mod format = "tests/faulty/misspelt_format.yaml");

fn main() {}
