//! Lets the pytest suites call the library: each line of JSON on stdin gets one on stdout.

mod certificates;

use serde::Deserialize;
use serde_json::json;

type Outcome = Result<serde_json::Value, Box<dyn std::error::Error>>;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Call {
    Inspect(certificates::Inspect),
    Issue(certificates::Issue),
    Sign(certificates::Sign),
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    for line in std::io::stdin().lines() {
        let outcome = match serde_json::from_str(&line.unwrap()).unwrap() {
            Call::Inspect(call) => call.run(),
            Call::Issue(call) => call.run(),
            Call::Sign(call) => call.run(),
        };
        println!("{}", outcome.unwrap_or_else(|error| json!({"error": error.to_string()})));
    }
}
