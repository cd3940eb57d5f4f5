//! The Rust side of `bench/python_speed.py`. Each line of input is a method and a file, which it restores in memory on
//! one thread before it answers with a line. A file is loaded only when it is not the last one.

use anechoic::Options;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let mut loaded = (String::new(), anechoic::Audio::silence(0, 1, 0));
    for line in std::io::stdin().lines() {
        let line = line?;
        let Some((method, path)) = line.split_once(' ') else { break };
        if loaded.0 != path {
            loaded = (path.into(), anechoic_files::load(path.as_ref())?);
        }
        let options = Options::default().with("method", method)?;
        println!("{}", pool.install(|| anechoic::restore(&loaded.1, &options))?.frames());
    }
    Ok(())
}
