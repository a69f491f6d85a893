skills_core::contract!("contracts/count.skill.json");
skills_core::contract!(mod no_path);
skills_core::contract!(mod no_file = "contracts/absent.skill.yaml");
skills_core::contract!(mod option = "contracts/count.skill.json", krate = skills_core);

fn main() {}
