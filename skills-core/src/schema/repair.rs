use serde_json::Value;

use crate::Limits;

/// The input with each lossless repair made, unless there is none to make.
pub(crate) fn repair(_sent: &[u8], _schema: &Value, _limits: &Limits) -> Option<Vec<u8>> {
    None
}
