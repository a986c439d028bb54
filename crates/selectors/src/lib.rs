//! Internal to Kuota: the CEL expressions that select devices, as `resource.k8s.io` defines them.

mod device;
mod functions;
mod rewrite;

use std::panic::{AssertUnwindSafe, catch_unwind};

use kube_cel::cel::parser::Parser;
use kube_cel::cel::{IdedExpr, Value};

pub use device::{Attribute, Device};

/// The API server's own limit.
const LONGEST_BYTES: usize = 10 << 10;
/// The parser recurses once for each operator of a chain, which only the length bounds.
const PARSER_STACK_BYTES: usize = 256 << 20;

#[derive(Debug)]
pub struct Selector(IdedExpr);

impl Selector {
    /// Types are checked only when it is evaluated.
    pub fn compile(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST_BYTES {
            return Err(format!("it is longer than {LONGEST_BYTES} bytes"));
        }
        let compile = || {
            let parsed = Parser::new().enable_optional_syntax(true).parse(text).map_err(|failure| {
                let Some(error) = failure.errors.first() else { return failure.to_string() };
                format!("at {}:{}: {}", error.pos.0, error.pos.1, error.msg)
            })?;
            rewrite::prepare(parsed).map(Self)
        };
        std::thread::scope(|scope| {
            let parser = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, compile);
            let parser = parser.map_err(|error| format!("the parser did not start: {error}"))?;
            parser.join().unwrap_or_else(|_| Err("it is not valid CEL".to_owned()))
        })
    }

    pub fn matches(&self, driver: &str, device: &Device) -> Result<bool, String> {
        let evaluate = || {
            let mut scope = functions::fresh_scope();
            scope.add_variable_from_value(rewrite::DEVICE, device.as_value(driver)?);
            scope.resolve(&self.0)
        };
        // The interpreter is not ours, and tenants write what it runs.
        match catch_unwind(AssertUnwindSafe(evaluate)) {
            Ok(Ok(Value::Bool(matches))) => Ok(matches),
            Ok(Ok(_)) => Err("its result is not true or false".to_owned()),
            Ok(Err(error)) => Err(functions::describe(error)),
            Err(_) => Err("it cannot be evaluated".to_owned()),
        }
    }
}
