//! Checks an expression's names, and respells what the interpreter would not do as Kubernetes does.

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::operators::{CONDITIONAL, IN, INDEX, OPT_INDEX, OPT_SELECT};
use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, MapExpr, SelectExpr};

use crate::functions::{LOOK_UP, TURN};

pub(crate) const DEVICE: &str = "device";
const BY_DOMAIN: [&str; 2] = ["attributes", "capacity"];
/// What stands before the dot of functions such as `sets.contains`.
const LIBRARIES: [&str; 8] = ["base64", "format", "ip", "lists", "math", "optional", "sets", "strings"];
/// The interpreter recurses on the caller's stack. Chains of `&&` and `||` are balanced, and so are shallow.
const DEEPEST: usize = 32;
const DOMAIN: &str = "@domain";

pub(crate) fn prepare(mut tree: IdedExpr) -> Result<IdedExpr, String> {
    Walk::default().visit(&mut tree)?;
    Ok(tree)
}

#[derive(Default)]
struct Walk {
    /// The variables that the expression has declared at this point.
    scope: Vec<String>,
    depth: usize,
}

impl Walk {
    fn visit(&mut self, tree: &mut IdedExpr) -> Result<(), String> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(format!("it is nested more than {DEEPEST} deep"));
        }
        *tree = match std::mem::take(&mut tree.expr) {
            Expr::Ident(name) if name != DEVICE && !self.scope.contains(&name) => {
                return Err(format!("it has no variable {name}, only {DEVICE}"));
            }
            Expr::Select(select) => self.select(select)?,
            Expr::Call(called) => self.call(called)?,
            Expr::Comprehension(mut each) => {
                self.visit(&mut each.iter_range)?;
                self.visit(&mut each.accu_init)?;
                for part in [&mut each.loop_cond, &mut each.loop_step, &mut each.result] {
                    self.visit_with(&[&each.iter_var, &each.accu_var], part)?;
                }
                each.loop_cond = call(TURN, [each.loop_cond]);
                node(Expr::Comprehension(each))
            }
            Expr::List(mut list) => {
                list.elements.iter_mut().try_for_each(|element| self.visit(element))?;
                node(Expr::List(list))
            }
            Expr::Map(mut map) => {
                for entry in &mut map.entries {
                    let EntryExpr::MapEntry(entry) = &mut entry.expr else { return Err(no_objects()) };
                    self.visit(&mut entry.key).and_then(|()| self.visit(&mut entry.value))?;
                }
                node(Expr::Map(map))
            }
            Expr::Struct(_) | Expr::Unspecified => return Err(no_objects()),
            leaf @ (Expr::Ident(_) | Expr::Literal(_)) => node(leaf),
        };
        self.depth -= 1;
        Ok(())
    }

    fn visit_with(&mut self, variables: &[&String], tree: &mut IdedExpr) -> Result<(), String> {
        let outer = self.scope.len();
        self.scope.extend(variables.iter().copied().cloned());
        self.visit(tree).map(|()| self.scope.truncate(outer))
    }

    fn select(&mut self, mut select: SelectExpr) -> Result<IdedExpr, String> {
        self.visit(&mut select.operand)?;
        let field = select.field.as_str();
        if self.is_device(&select.operand) && field != "driver" && !BY_DOMAIN.contains(&field) {
            return Err(format!("a device has no {field}, only driver, attributes and capacity"));
        }
        let key = node(Expr::Literal(LiteralValue::String(field.into())));
        Ok(match (select.test, is_optional(&select.operand)) {
            (true, false) => node(Expr::Select(select)),
            (true, true) => {
                let target = Some(Box::new(call(LOOK_UP, [*select.operand, key])));
                node(Expr::Call(CallExpr { func_name: "hasValue".into(), target, args: Vec::new() }))
            }
            // The interpreter would take a field of what is no map to be false.
            (false, _) => self.index(*select.operand, key),
        })
    }

    fn call(&mut self, mut called: CallExpr) -> Result<IdedExpr, String> {
        let library = called.target.as_deref().and_then(name_of).filter(|name| !self.scope.iter().any(|it| it == name));
        if library == Some("cel") && called.func_name == "bind" {
            let usage = || "cel.bind takes a name, a value and an expression".to_owned();
            let [name, mut value, mut body] = called.args.try_into().map_err(|_| usage())?;
            let name = name_of(&name).ok_or_else(usage)?.to_owned();
            self.visit(&mut value).and_then(|()| self.visit_with(&[&name], &mut body))?;
            return Ok(bind(name, value, body));
        }
        if library == Some("lists") && called.func_name == "range" {
            return Err("lists.range is not supported, as nothing would bound its size".to_owned());
        }
        let is_of_library = library.is_some_and(|name| LIBRARIES.contains(&name));
        let target = called.target.as_deref_mut().filter(|_| !is_of_library);
        target.into_iter().chain(&mut called.args).try_for_each(|part| self.visit(part))?;
        Ok(match (called.func_name.as_str(), &mut called.args[..]) {
            (INDEX, [holder, key]) => self.index(std::mem::take(holder), std::mem::take(key)),
            (OPT_INDEX | OPT_SELECT, _) => call(LOOK_UP, called.args),
            _ => node(Expr::Call(called)),
        })
    }

    fn index(&self, holder: IdedExpr, key: IdedExpr) -> IdedExpr {
        if is_optional(&holder) {
            return call(LOOK_UP, [holder, key]);
        }
        if !self.is_by_domain(&holder) {
            return call(INDEX, [holder, key]);
        }
        // A domain that the device lacks is empty, and no error.
        let domain = || node(Expr::Ident(DOMAIN.to_owned()));
        let (is_there, empty) = (call(IN, [domain(), holder.clone()]), node(Expr::Map(MapExpr::default())));
        bind(DOMAIN.to_owned(), key, call(CONDITIONAL, [is_there, call(INDEX, [holder, domain()]), empty]))
    }

    fn is_device(&self, tree: &IdedExpr) -> bool {
        name_of(tree) == Some(DEVICE) && !self.scope.iter().any(|name| name == DEVICE)
    }

    /// Whether it is `device.attributes` or `device.capacity`, as respelled.
    fn is_by_domain(&self, tree: &IdedExpr) -> bool {
        let Expr::Call(CallExpr { func_name, args, .. }) = &tree.expr else { return false };
        let [holder, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }] = &args[..] else {
            return false;
        };
        func_name == INDEX && self.is_device(holder) && BY_DOMAIN.contains(&field.inner())
    }
}

fn no_objects() -> String {
    "it cannot make objects".to_owned()
}

fn name_of(tree: &IdedExpr) -> Option<&str> {
    if let Expr::Ident(name) = &tree.expr { Some(name) } else { None }
}

/// After one `?`, the rest of a chain is optional too.
fn is_optional(tree: &IdedExpr) -> bool {
    matches!(&tree.expr, Expr::Call(called) if called.func_name == LOOK_UP)
}

/// A loop over nothing, whose accumulator is the variable.
fn bind(name: String, value: IdedExpr, body: IdedExpr) -> IdedExpr {
    let iter_range = node(Expr::List(Default::default()));
    let each = ComprehensionExpr { iter_range, accu_var: name, accu_init: value, result: body, ..Default::default() };
    node(Expr::Comprehension(Box::new(each)))
}

pub(crate) fn call(function: &str, arguments: impl Into<Vec<IdedExpr>>) -> IdedExpr {
    node(Expr::Call(CallExpr { func_name: function.to_owned(), target: None, args: arguments.into() }))
}

pub(crate) fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}
