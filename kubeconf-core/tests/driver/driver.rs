//! Lets the pytest suites call the library: each line of JSON on stdin gets one on stdout.

mod certificates;
mod requests;

use serde::Deserialize;
use serde_json::json;

type Outcome = Result<serde_json::Value, Box<dyn std::error::Error>>;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Call {
    Inspect(certificates::Inspect),
    Issue(certificates::Issue),
    Sign(Box<certificates::Sign>),
    Connect(requests::Connect),
    Send(requests::Send),
    Upgrade(requests::Upgrade),
    UseTypedApis { name: String },
    CancelWait(requests::CancelWait),
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut client = None;
    // Idle connections are looked after only while the runtime is free.
    let next_line = || tokio::task::spawn_blocking(|| std::io::stdin().lines().next());
    while let Some(line) = next_line().await.unwrap() {
        let outcome = match serde_json::from_str(&line.unwrap()).unwrap() {
            Call::Inspect(call) => call.run(),
            Call::Issue(call) => call.run(),
            Call::Sign(call) => call.run(),
            Call::Connect(call) => call.run(&mut client),
            Call::Send(call) => call.run(client.as_ref().unwrap()).await,
            Call::Upgrade(call) => call.run(client.as_ref().unwrap()).await,
            Call::UseTypedApis { name } => {
                requests::use_typed_apis(client.as_ref().unwrap(), name).await
            }
            Call::CancelWait(call) => call.run(),
        };
        println!("{}", outcome.unwrap_or_else(|error| json!({"error": error.to_string()})));
    }
}
