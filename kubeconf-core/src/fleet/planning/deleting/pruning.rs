//! The guard against pruning much of a folder by mistake, as after an inventory was cut short.

use crate::fleet::planning::situation::Situation;
use crate::{Fault, FaultCode};

/// Up to this many kubeconfigs may go at once, unless they are all that there are.
const FEW: usize = 4;

/// Why `count` of an inventory's `total` kubeconfigs may not be pruned, if they may not.
pub(crate) fn refusal(situation: Situation<'_>, count: usize, total: usize) -> Option<Fault> {
    let cause = match situation.options.max_delete {
        Some(most) if count > most => {
            format!("{count} kubeconfigs, and `max_delete` allows {most}")
        }
        Some(_) => return None,
        None if count >= total => format!("all of the inventory's kubeconfigs ({count})"),
        None if count > FEW && count * 3 > total => {
            format!("{count} of the inventory's {total} kubeconfigs")
        }
        None => return None,
    };
    let cause = format!("no orphan is deleted, because pruning would delete {cause}");
    let remedy = format!(
        "check that the inventory is whole, and that no other in this folder has its name; to \
         delete them, give `max_delete` {count}"
    );
    let fault = Fault::new(FaultCode::TooManyDeletions, cause);
    Some(fault.at(&*situation.observed.folder).remedy(remedy))
}
