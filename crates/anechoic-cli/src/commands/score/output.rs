//! Scores as a table, as CSV or as JSON.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anechoic::measure::Measure;
use anechoic_files::Scored;
use serde_json::json;

use crate::terminal;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Table,
    Csv,
    Json,
}

pub struct Output {
    style: Style,
    measures: Vec<Measure>,
    name_width: usize,
    rows: Vec<Vec<Option<f64>>>,
}

impl Output {
    /// Prints the heading.
    pub fn start(style: Style, measures: Vec<Measure>, files: &[PathBuf]) -> io::Result<Self> {
        let widths = files.iter().map(|file| terminal::printable(&file.to_string_lossy()).chars().count());
        let output = Self { style, measures, name_width: widths.fold("file".len(), usize::max), rows: Vec::new() };
        match style {
            Style::Table => output.print_line("file", output.measures.iter().map(|measure| measure.title().into()))?,
            Style::Csv => print_csv("file", output.measures.iter().map(|measure| measure.key().into()))?,
            Style::Json => {}
        }
        Ok(output)
    }

    pub fn row(&mut self, file: &Path, scored: &Scored) -> io::Result<()> {
        let (name, scores) = (file.to_string_lossy(), &scored.scores);
        let values: Vec<_> = self.measures.iter().map(|&measure| scores.get(measure)).collect();
        if !scores.notes.is_empty() {
            terminal::say(&format!("{name}: {}", scores.notes.join("; ")));
        }
        match self.style {
            Style::Table => self.print_values(&name, &values)?,
            Style::Csv => {
                print_csv(&name, values.iter().map(|value| value.map_or(String::new(), |v| format!("{v:.5}"))))?
            }
            Style::Json => {
                let mut record = scored.record();
                if let Some(reference) = &scored.reference {
                    record["reference"] = json!(reference.to_string_lossy());
                }
                terminal::print_record(file, record)?;
            }
        }
        self.rows.push(values);
        Ok(())
    }

    /// Ends a table of several files with their means.
    pub fn finish(self) -> io::Result<()> {
        if self.style != Style::Table || self.rows.len() < 2 {
            return Ok(());
        }
        let mean = |column: usize| {
            let known: Vec<_> = self.rows.iter().filter_map(|row| row[column]).collect();
            (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64)
        };
        self.print_values("mean", &(0..self.measures.len()).map(mean).collect::<Vec<_>>())
    }

    fn print_values(&self, name: &str, values: &[Option<f64>]) -> io::Result<()> {
        let cell = |(measure, value): (&Measure, &Option<f64>)| {
            value.map_or("-".into(), |value| format!("{value:.*}", measure.decimals()))
        };
        self.print_line(name, self.measures.iter().zip(values).map(cell))
    }

    fn print_line(&self, name: &str, cells: impl Iterator<Item = String>) -> io::Result<()> {
        let cells: String = cells.map(|cell| format!(" {cell:>8}")).collect();
        writeln!(io::stdout(), "{:1$}{cells}", terminal::printable(name), self.name_width)
    }
}

/// A name that a spreadsheet would take for a formula is written as `./name`, which is the same file.
fn print_csv(name: &str, cells: impl Iterator<Item = String>) -> io::Result<()> {
    let is_formula = name != "-" && name.trim_start().starts_with(['=', '+', '-', '@']);
    let name = format!("{}{}", if is_formula { "./" } else { "" }, terminal::printable(name));
    // Spreadsheets in some countries also split at semicolons, unless they are inside quotes.
    let quotes = if name.contains(';') { csv::QuoteStyle::NonNumeric } else { csv::QuoteStyle::Necessary };
    let mut writer = csv::WriterBuilder::new().quote_style(quotes).from_writer(Vec::new());
    writer.write_record(std::iter::once(name).chain(cells))?;
    io::stdout().write_all(&writer.into_inner().map_err(|cause| cause.into_error())?)
}
