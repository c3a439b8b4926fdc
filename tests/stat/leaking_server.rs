//! As leaking_server.cpp: for a line with a number it handles so many requests, each of which leaks 1 KiB.

use std::collections::{HashMap, LinkedList};
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;

#[derive(Default)]
struct Shop {
    sessions: LinkedList<Vec<u8>>,
    recent: HashMap<usize, String>,
}

impl Shop {
    #[inline(never)]
    fn cache_reply(&mut self, number: usize) {
        self.recent.insert(number % 4096, "r".repeat(2048));
    }

    fn remember_session(&mut self, request: &str) {
        self.sessions.push_back(vec![request.as_bytes()[0]; 984]); // the leak
    }
}

fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("{}", listener.local_addr()?.port());
    let mut shop = Shop::default();
    for connection in listener.incoming() {
        let mut connection = connection?;
        for line in BufReader::new(connection.try_clone()?).lines() {
            for number in 0..line?.parse().map_err(io::Error::other)? {
                shop.cache_reply(number);
                shop.remember_session(&"q".repeat(100 + number % 1000));
            }
            writeln!(connection, "done")?;
        }
    }
    Ok(())
}
