//! The Rust side of `bench/python_speed.py`: `call FILE METHOD`. Each line of input says how many times to restore the
//! file, in memory and on one thread, and is answered when that is done.

use anechoic::Options;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<()> {
    let [_, path, method] = &std::env::args().collect::<Vec<_>>()[..] else { return Ok(()) };
    let (audio, options) = (anechoic_files::load(path.as_ref())?, Options::default().with("method", method.as_str())?);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    for line in std::io::stdin().lines() {
        for _ in 0..line?.parse::<usize>()? {
            std::hint::black_box(pool.install(|| anechoic::restore(&audio, &options))?);
        }
        println!("done");
    }
    Ok(())
}
