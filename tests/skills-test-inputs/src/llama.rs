//! A real model server: llama-server with a very small model, both from `.ci/install`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{self, Child, Command};
use std::time::Duration;

const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A running llama-server on loopback, which ends when this is dropped.
#[derive(Debug)]
pub struct LlamaServer {
    /// Its address, such as `http://127.0.0.1:8080`.
    pub url: String,
    process: Child,
    log: PathBuf,
    /// How much of the log has been looked at.
    read: usize,
}

impl LlamaServer {
    /// Waits until it has loaded the model.
    pub fn start() -> Self {
        let tools = format!("{WORKSPACE}/target/tools");
        let template = format!("{WORKSPACE}/tests/skills-host-tests/outside/tool-calls.jinja");
        let log =
            PathBuf::from(format!("{tools}/llama-{}-{}.log", process::id(), fastrand::u32(..)));
        let file = File::create(&log).expect("`.ci/install` has made the folder");
        let process = Command::new("prlimit")
            // A schema that it misreads can make it take all of the machine's memory.
            .args(["--data=4000000000", &format!("{tools}/llama/bin/llama-server")])
            .args(["--model", &format!("{tools}/smollm.gguf"), "--chat-template-file", &template])
            .args("--jinja --host 127.0.0.1 --port 0 --threads 1 --parallel 1".split(' '))
            .args("--ctx-size 8192 --temp 0 --predict 120 --no-webui".split(' '))
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn()
            .expect("`.ci/install` has installed llama-server");
        let mut server = Self { url: String::new(), process, log, read: 0 };
        loop {
            let log = server.whole_log();
            let address = log
                .split_once("server is listening on ")
                .and_then(|(_, rest)| rest.split_once('\n'));
            if let Some((url, _)) = address {
                server.url = url.to_owned();
                return server;
            }
            assert!(server.process.try_wait().unwrap().is_none(), "llama-server has ended:\n{log}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// What it has logged since the last time about grammars that it could not use. It answers
    /// such a request as if nothing were wrong.
    pub fn grammar_failures(&mut self) -> Vec<String> {
        const SIGNS: [&str; 3] = ["parsing grammar", "parse grammar", "conversion was incomplete"];
        let log = self.whole_log();
        let new = log.lines().skip(std::mem::replace(&mut self.read, log.matches('\n').count()));
        new.filter(|line| SIGNS.iter().any(|sign| line.contains(sign))).map(String::from).collect()
    }

    fn whole_log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }
}

impl Drop for LlamaServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        let _ = fs::remove_file(&self.log);
    }
}
