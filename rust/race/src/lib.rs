//! A small document store: one thread parses JSON, and another keeps the newest documents, indexes their words and
//! writes them out again. So it has short-lived strings, growing vectors, long-lived trees and frees by another thread.

use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use serde_json::{json, Value};

const BATCHES: usize = 400;
const DOCUMENTS_IN_BATCH: usize = 100;
const DOCUMENTS_KEPT: u64 = 20_000;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) % limit
    }

    fn words(&mut self, most: u64) -> Vec<String> {
        (0..=self.below(most))
            .map(|_| format!("w{}", self.below(5000)))
            .collect()
    }
}

fn document(random: &mut Random) -> String {
    let comments: Vec<Value> = (0..random.below(5))
        .map(|_| json!({"by": random.below(1000), "text": random.words(12).join(" ")}))
        .collect();
    json!({
        "id": random.below(DOCUMENTS_KEPT),
        "title": random.words(8).join(" "),
        "tags": random.words(6),
        "comments": comments,
    })
    .to_string()
}

fn parse(sender: SyncSender<Vec<Value>>) {
    let mut random = Random(1);
    for _ in 0..BATCHES {
        let batch = (0..DOCUMENTS_IN_BATCH).map(|_| serde_json::from_str(&document(&mut random)).expect("it is JSON"));
        sender.send(batch.collect()).expect("the store is running");
    }
}

fn store(receiver: Receiver<Vec<Value>>) -> usize {
    let mut documents = BTreeMap::new();
    let mut index: HashMap<String, Vec<u64>> = HashMap::new();
    let mut written = 0;
    for document in receiver.into_iter().flatten() {
        let id = document["id"].as_u64().expect("it has an id");
        for word in document["title"].as_str().expect("it has a title").split(' ') {
            index.entry(word.to_uppercase()).or_default().push(id);
        }
        written += json!({"stored": document, "replaced": documents.get(&id)})
            .to_string()
            .len();
        documents.insert(id, document);
    }
    written + index.len()
}

/// Prints a sum that is the same under every allocator.
pub fn run() {
    let (sender, receiver) = mpsc::sync_channel(16);
    thread::spawn(move || parse(sender));
    println!("{}", store(receiver));
}
