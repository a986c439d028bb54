//! Days, weeks and months of the calendar, in UTC.

use std::ops::Range;

use jiff::tz::Offset;

use crate::Timestamp;

const DAY: i64 = 24 * 60 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Period {
    Day,
    /// From Monday.
    Week,
    Month,
}

impl Period {
    pub const ALL: [Self; 3] = [Self::Day, Self::Week, Self::Month];

    /// The one that holds this moment.
    pub fn around(self, at: Timestamp) -> Range<Timestamp> {
        let date = Offset::UTC.to_datetime(jiff::Timestamp::from_second(at.seconds()).unwrap_or_default()).date();
        let (past, days) = match self {
            Self::Day => (0, 1),
            Self::Week => (date.weekday().to_monday_zero_offset(), 7),
            Self::Month => (date.day() - 1, date.days_in_month()),
        };
        let first = at.seconds().div_euclid(DAY) - i64::from(past);
        Timestamp::from_seconds(first * DAY)..Timestamp::from_seconds((first + i64::from(days)) * DAY)
    }

    /// The one before that.
    pub fn before(self, at: Timestamp) -> Range<Timestamp> {
        self.around(Timestamp::from_seconds(self.around(at).start.seconds() - 1))
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Timestamp {
        Timestamp::from_seconds(text.parse::<jiff::Timestamp>().unwrap().as_second())
    }

    #[test]
    fn periods_follow_the_calendar() {
        let cases = [
            (Period::Day, "2028-02-29T23:59:59Z", ["2028-02-28", "2028-02-29", "2028-03-01"]),
            (Period::Week, "2027-01-03T23:59:59Z", ["2026-12-21", "2026-12-28", "2027-01-04"]),
            (Period::Week, "2027-01-04T00:00:00Z", ["2026-12-28", "2027-01-04", "2027-01-11"]),
            (Period::Month, "2028-02-29T12:00:00Z", ["2028-01-01", "2028-02-01", "2028-03-01"]),
            (Period::Month, "1970-01-01T00:00:00Z", ["1969-12-01", "1970-01-01", "1970-02-01"]),
        ];
        for (period, moment, days) in cases {
            let [earlier, start, end] = days.map(|day| at(&format!("{day}T00:00:00Z")));
            assert_eq!((period.before(at(moment)), period.around(at(moment))), (earlier..start, start..end));
        }
    }
}
