//! What an expression can call: Kubernetes' libraries, and the helpers that rewriting puts in.

use std::cell::Cell;
use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{Expr, LiteralValue};
use kube_cel::cel::objects::{Key, OptionalValue};
use kube_cel::cel::{Context, ExecutionError, ResolveResult, Value};

use crate::rewrite::{call, node};

/// No expression can spell these names.
pub(crate) const TURN: &str = "@turn";
pub(crate) const LOOK_UP: &str = "@look_up";
/// Of all the loops of one evaluation. A device has 32 fields at most.
const MOST_TURNS: u32 = 4096;

static FUNCTIONS: LazyLock<Context<'static>> = LazyLock::new(|| {
    let mut context = Context::default().with_all();
    context.add_function(TURN, turn);
    context.add_function(LOOK_UP, look_up);
    context
});

thread_local! {
    static TURNS: Cell<u32> = const { Cell::new(0) };
}

/// For one evaluation.
pub(crate) fn fresh_scope() -> Context<'static> {
    TURNS.set(0);
    FUNCTIONS.new_inner_scope()
}

/// The libraries' own types can be made only by calling them.
pub(crate) fn construct(function: &str, text: &str) -> ResolveResult {
    FUNCTIONS.resolve(&call(function, [node(Expr::Literal(LiteralValue::String(text.into())))]))
}

pub(crate) fn describe(error: ExecutionError) -> String {
    match error {
        ExecutionError::NoSuchKey(key) => format!("it has no {key}"),
        ExecutionError::NoSuchOverload => "an operator is applied to the wrong types".to_owned(),
        ExecutionError::UndeclaredReference(name) => format!("Kuota knows no function {name}"),
        ExecutionError::FunctionError { function, message } if function == TURN => message,
        other => other.to_string(),
    }
}

fn turn(goes_on: bool) -> ResolveResult {
    if TURNS.replace(TURNS.get().saturating_add(1)) >= MOST_TURNS {
        return Err(ExecutionError::function_error(TURN, format!("its loops take more than {MOST_TURNS} turns")));
    }
    Ok(Value::Bool(goes_on))
}

/// `holder[?key]`, where the holder may itself be optional.
fn look_up(holder: Value, key: Value) -> ResolveResult {
    let holder = <&OptionalValue>::try_from(&holder).map_or(Some(&holder), OptionalValue::value);
    let found = match (holder, key) {
        (None, _) => None,
        (Some(Value::Map(map)), Value::String(key)) => map.map.get(&Key::String(key)),
        (Some(Value::Map(map)), Value::Int(key)) => map.map.get(&Key::Int(key)),
        (Some(Value::List(list)), Value::Int(at)) => usize::try_from(at).ok().and_then(|at| list.get(at)),
        _ => return Err(ExecutionError::NoSuchOverload),
    };
    Ok(Value::Opaque(Arc::new(found.cloned().map_or_else(OptionalValue::none, OptionalValue::of))))
}
