//! Amounts, times and lists, for the API and for sentences.

use kuota_api::{Quantity, QuantityFormat, Time};
use kuota_engine::{Amount, Timestamp};
use kuota_lifecycle::amount_text;
use kuota_lifecycle::record::reads_as_bytes;

/// Exact, and in whichever family of suffixes is shorter.
pub(crate) fn quantity(resource: &str, amount: Amount) -> Quantity {
    let decimal = Quantity::from_units(amount.units(), QuantityFormat::DecimalSi);
    let binary = decimal.with_format(QuantityFormat::BinarySi);
    match resource {
        "cpu" => Quantity::from_millis(amount.units(), QuantityFormat::DecimalSi),
        _ if reads_as_bytes(resource, amount.units()) && binary.to_string().len() <= decimal.to_string().len() => {
            binary
        }
        _ => decimal,
    }
}

/// As conditions write it, which may round.
pub fn rounded(resource: &str, quantity: Quantity) -> String {
    let units = if resource == "cpu" { quantity.millis_ceil() } else { quantity.units_ceil() };
    amount_text(resource, Amount::request(units))
}

pub(crate) fn time(moment: Timestamp) -> Time {
    Time(jiff::Timestamp::from_second(moment.seconds()).unwrap_or(jiff::Timestamp::MAX))
}

/// Such as "1 pod" or "6 pods".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as "a, b and c".
pub fn listed(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}
