//! The grammar of a quantity: a sign, a decimal number, and a suffix or an exponent.

use std::str::FromStr;

use super::{BINARY_SUFFIXES, DECIMAL_SUFFIXES, NANO, Quantity, QuantityFormat};

/// Text that is not a [`Quantity`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{excerpt:?} is not a quantity: write a number with an optional suffix, such as 4, 500m, 2Gi or 1e3")]
pub struct ParseQuantityError {
    excerpt: String,
}

impl FromStr for Quantity {
    type Err = ParseQuantityError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse(text).ok_or_else(|| ParseQuantityError { excerpt: text.chars().take(64).collect() })
    }
}

/// What a suffix multiplies the number by.
struct Scale {
    power_of_ten: i64,
    power_of_two: usize,
    format: QuantityFormat,
}

fn parse(text: &str) -> Option<Quantity> {
    let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    let scale = scale(suffix)?;
    // Kubernetes reads a missing number as zero, except with the largest and smallest scales.
    let needs_number = text.is_empty() || scale.power_of_two >= 50 || scale.power_of_ten < NANO;
    if needs_number && whole.is_empty() && fraction.is_empty() {
        return None;
    }

    let exponent = scale.power_of_ten.saturating_sub(i64::try_from(fraction.len()).ok()?);
    let mut quantity = match whole.parse::<u64>() {
        Ok(number) if fraction.is_empty() && exponent >= NANO => {
            Quantity::new(i128::from(number) << scale.power_of_two, exponent, scale.format)
        }
        _ => {
            let mut digits: Vec<u8> = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0').rev().collect();
            multiply(&mut digits, 1 << scale.power_of_two);
            round_up(&digits, exponent, scale.format)
        }
    };
    if scale.format == QuantityFormat::BinarySi {
        quantity = quantity.min(Quantity::from_units(i64::MAX.into(), scale.format));
        if !quantity.is_zero() && quantity < Quantity::ONE {
            quantity.format = QuantityFormat::DecimalSi;
        }
    }
    if text.starts_with('-') {
        quantity.mantissa = -quantity.mantissa;
    }
    Some(quantity)
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn scale(suffix: &str) -> Option<Scale> {
    if let Some(index) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some(Scale {
            power_of_ten: NANO + 3 * index as i64,
            power_of_two: 0,
            format: QuantityFormat::DecimalSi,
        });
    }
    if let Some(index) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some(Scale { power_of_ten: 0, power_of_two: 10 * index, format: QuantityFormat::BinarySi });
    }
    let power_of_ten = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    Some(Scale { power_of_ten, power_of_two: 0, format: QuantityFormat::DecimalExponent })
}

/// Multiplies decimal digits, least significant first, by a factor of at most 2^60.
fn multiply(digits: &mut Vec<u8>, factor: u64) {
    let mut carry = 0;
    for digit in digits.iter_mut() {
        carry += u64::from(*digit) * factor;
        *digit = (carry % 10) as u8;
        carry /= 10;
    }
    while carry > 0 {
        digits.push((carry % 10) as u8);
        carry /= 10;
    }
}

/// The least quantity that is not below `digits` (least significant first) × 10^`exponent`.
fn round_up(digits: &[u8], exponent: i64, format: QuantityFormat) -> Quantity {
    let finer_than_nano = usize::try_from(NANO.saturating_sub(exponent).max(0)).unwrap_or(usize::MAX);
    let (mut mantissa, mut unread) = (0_i128, digits.len());
    while unread > finer_than_nano {
        let Some(longer) = mantissa.checked_mul(10).and_then(|tens| tens.checked_add(digits[unread - 1].into())) else {
            break;
        };
        mantissa = longer;
        unread -= 1;
    }
    let exponent = exponent.saturating_add(unread as i64).max(NANO);
    let inexact = digits[..unread].iter().any(|digit| *digit != 0);
    match mantissa.checked_add(inexact.into()) {
        Some(mantissa) => Quantity::new(mantissa, exponent, format),
        None => Quantity::new(mantissa / 10 + 1, exponent.saturating_add(1), format),
    }
}
