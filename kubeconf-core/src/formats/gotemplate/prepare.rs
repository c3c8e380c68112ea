//! One walk over a parsed template. It makes the checks that Go's parser makes and the library's
//! does not, and puts in the calls that spend the budget.

use gotmpl::parse::{
    ActionNode, BranchNode, CommandNode, Expr, ListNode, Node, Number, PipeNode, Pos, SmolStr,
};

use super::budget::BYTES_PER_STEP;
use super::functions::{COMPARISONS, SPEND_ON_COMPARING, SPEND_ON_COPY, SPEND_STEPS, is_defined};
use crate::text::key_unless_secret;
use crate::{Fault, FaultCode};

/// Prepares the body of the template, or of one `define`.
pub(super) fn body(list: &mut ListNode) -> Result<(), Fault> {
    Walk { ranges: 0 }.list(list)
}

struct Walk {
    /// How many loops are around the present place.
    ranges: usize,
}

impl Walk {
    /// Has `list` pay for its own nodes whenever it starts. A list inside it pays for itself.
    fn list(&mut self, list: &mut ListNode) -> Result<(), Fault> {
        let mut steps = 1;
        for node in &mut list.nodes {
            steps += self.node(node)?;
        }
        let place = list.pos;
        let mut pipe = call(SPEND_STEPS, place, Expr::Number(place, Number::Int(steps as i64)));
        // An action that declares a variable prints nothing.
        pipe.decl.push(SPEND_STEPS.into());
        list.nodes.insert(0, Node::Action(ActionNode { pos: place, pipe }));
        Ok(())
    }

    /// This and the functions below give the steps that their part takes.
    fn node(&mut self, node: &mut Node) -> Result<usize, Fault> {
        match node {
            Node::Action(action) => pipeline(&mut action.pipe),
            Node::If(branch) | Node::With(branch) => self.branch(branch, 0),
            Node::Range(branch) => self.branch(branch, 1),
            Node::Template(call) => {
                // Without an argument Go passes nil, and the library would pass the dot.
                let nil = || self::call("or", call.pos, Expr::Nil(call.pos));
                let argument = call.pipe.take().unwrap_or_else(nil);
                Ok(pipeline(call.pipe.insert(argument))? + steps_for(&call.name))
            }
            Node::Break(place) | Node::Continue(place) if self.ranges == 0 => {
                Err(mistake(*place, "has a break or continue outside a range").remedy("remove it"))
            }
            Node::List(list) => self.list(list).map(|()| 1),
            Node::Text(_) | Node::Define(_) | Node::Break(_) | Node::Continue(_) => Ok(1),
        }
    }

    fn branch(&mut self, branch: &mut BranchNode, ranges: usize) -> Result<usize, Fault> {
        self.ranges += ranges;
        self.list(&mut branch.body)?;
        self.ranges -= ranges;
        if let Some(otherwise) = &mut branch.else_body {
            self.list(otherwise)?;
        }
        pipeline(&mut branch.pipe)
    }
}

fn pipeline(pipe: &mut PipeNode) -> Result<usize, Fault> {
    let mut steps = steps_for_each(&pipe.decl);
    for mut command in std::mem::take(&mut pipe.commands) {
        for argument in &mut command.args {
            steps += expression(argument)?;
        }
        let place = command.pos;
        let function = match command.args.first() {
            Some(Expr::Chain(_, inner, _)) => name_of(inner),
            first => first.and_then(name_of),
        };
        let function = function.unwrap_or_default();
        // These take time or memory by the size of their values.
        if COMPARISONS.contains(&&*function) {
            for argument in &mut command.args[1..] {
                let operand = std::mem::replace(argument, Expr::Nil(place));
                *argument = Expr::Pipe(place, call(SPEND_ON_COMPARING, place, operand));
            }
        }
        pipe.commands.push(command);
        if function == "slice" {
            let args = vec![Expr::Identifier(place, SPEND_ON_COPY.into())];
            pipe.commands.push(CommandNode { pos: place, args });
        }
    }
    Ok(steps)
}

fn expression(expression: &mut Expr) -> Result<usize, Fault> {
    Ok(match expression {
        Expr::Identifier(place, name) if !is_defined(name) => {
            let cause = format!("calls {:?}, which is not a function", key_unless_secret(name));
            let remedy =
                "start a key with a dot; there are Go's functions, base64decode and exists";
            return Err(mistake(*place, &cause).remedy(remedy));
        }
        Expr::Pipe(_, pipe) => pipeline(pipe)?,
        Expr::Chain(_, inner, keys) => self::expression(inner)? + steps_for_each(keys),
        Expr::Field(_, keys) => steps_for_each(keys),
        Expr::Variable(_, name, keys) => steps_for(name) + steps_for_each(keys),
        _ => 1,
    })
}

fn name_of(expression: &Expr) -> Option<SmolStr> {
    match expression {
        Expr::Identifier(_, name) => Some(name.clone()),
        _ => None,
    }
}

fn steps_for(name: &str) -> usize {
    1 + name.len() / BYTES_PER_STEP
}

fn steps_for_each(names: &[SmolStr]) -> usize {
    names.iter().map(|name| steps_for(name)).sum()
}

fn call(function: &str, place: Pos, argument: Expr) -> PipeNode {
    let args = vec![Expr::Identifier(place, function.into()), argument];
    let commands = vec![CommandNode { pos: place, args }];
    PipeNode { pos: place, decl: Vec::new(), commands, is_assign: false }
}

fn mistake(place: Pos, cause: &str) -> Fault {
    Fault::new(FaultCode::Malformed, format!("line {} of the template {cause}", place.line))
}
