//! What a worker is measured beside: serde_json and the tool's body, with no check.

use anyhow::{Context, Result};
use async_nats::{Client, Message};
use futures_util::StreamExt;
use tokio::runtime::Builder;

use crate::workload;

#[derive(clap::Args)]
pub struct Responder {
    url: String,
    subject: String,
    /// Give each request a task, on all cores, as a service whose tools may wait has to.
    #[arg(long)]
    tasks: bool,
}

impl Responder {
    pub fn serve(&self) -> Result<()> {
        let mut runtime =
            if self.tasks { Builder::new_multi_thread() } else { Builder::new_current_thread() };
        runtime.enable_all().build()?.block_on(async {
            let client = async_nats::connect(&self.url).await?;
            let mut requests = client.queue_subscribe(self.subject.clone(), "bare".into()).await?;
            // Nobody answers, but the server has then seen the subscription.
            let _ = client.request(client.new_inbox(), "".into()).await;
            eprintln!("serving");
            while let Some(request) = requests.next().await {
                if self.tasks {
                    let client = client.clone();
                    tokio::spawn(async move { answer(&client, request).await });
                } else {
                    answer(&client, request).await?;
                }
            }
            Ok(())
        })
    }
}

async fn answer(client: &Client, request: Message) -> Result<()> {
    let receipt = workload::total(serde_json::from_slice(&request.payload)?);
    let reply = request.reply.context("a request without a reply subject")?;
    Ok(client.publish(reply, serde_json::to_vec(&receipt)?.into()).await?)
}
