//! Carries a `Problem` in a gRPC status.

use lumbridge_core::{MissingSecret, Problem, ProblemKind};
use prost::Message;
use tonic::metadata::MetadataValue;
use tonic::{Code, Status};

use crate::v1::ErrorDetail;

const DETAIL_TRAILER: &str = "lumbridge-error-bin";

/// Trailers are small, and a message may quote a huge argument.
const MAX_MESSAGE_CHARS: usize = 1000;

const CODES: [(ProblemKind, Code); 12] = [
    (ProblemKind::Invalid, Code::InvalidArgument),
    (ProblemKind::NotFound, Code::NotFound),
    (ProblemKind::Refused, Code::FailedPrecondition),
    (ProblemKind::Conflict, Code::AlreadyExists),
    (ProblemKind::Unauthenticated, Code::Unauthenticated),
    (ProblemKind::Denied, Code::PermissionDenied),
    (ProblemKind::Exhausted, Code::ResourceExhausted),
    (ProblemKind::Incompatible, Code::Unimplemented),
    (ProblemKind::Unreachable, Code::Unavailable),
    (ProblemKind::HostAway, Code::Aborted),
    (ProblemKind::DeliveryUnknown, Code::Unknown),
    (ProblemKind::Internal, Code::Internal),
];

pub fn from_problem(problem: Problem) -> Status {
    let code = CODES.iter().find(|(kind, _)| *kind == problem.kind);
    let short = |text: &str| text.chars().take(MAX_MESSAGE_CHARS).collect::<String>();
    let mut status =
        Status::new(code.map_or(Code::Unknown, |pair| pair.1), short(&problem.message));
    let hint = short(problem.hint.as_deref().unwrap_or_default());
    let (missing_secret, missing_on) =
        problem.missing.map(|missing| (missing.name, missing.host_id)).unwrap_or_default();
    let detail = ErrorDetail { hint, missing_secret, missing_on };
    let detail = MetadataValue::from_bytes(&detail.encode_to_vec());
    status.metadata_mut().insert_bin(DETAIL_TRAILER, detail);
    status
}

pub fn to_problem(status: Status) -> Problem {
    let detail = (status.metadata().get_bin(DETAIL_TRAILER))
        .and_then(|value| ErrorDetail::decode(value.to_bytes().ok()?).ok());
    let Some(detail) = detail else {
        return without_detail(&status);
    };
    let kind = CODES.iter().find(|(_, code)| *code == status.code());
    Problem {
        kind: kind.map_or(ProblemKind::Internal, |pair| pair.0),
        message: status.message().to_owned(),
        hint: Some(detail.hint).filter(|hint| !hint.is_empty()),
        missing: (!detail.missing_secret.is_empty()).then(|| {
            Box::new(MissingSecret { name: detail.missing_secret, host_id: detail.missing_on })
        }),
    }
}

/// A status that gRPC itself made.
fn without_detail(status: &Status) -> Problem {
    match status.code() {
        Code::Unimplemented => {
            Problem::new(ProblemKind::Incompatible, "the runtime is too old for this request")
                .hint("run `lumbridge runtime restart`; sessions go on")
        }
        Code::OutOfRange => Problem::invalid(status.message()).hint("send less at a time"),
        _ => Problem::new(ProblemKind::Unreachable, "the connection to the runtime was lost")
            .hint("`lumbridge runtime logs` may say why"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn problems_cross_unchanged() {
        for (kind, _) in CODES {
            let bare = Problem::new(kind, "naïve");
            for problem in [bare.clone(), bare.hint("try 日本")] {
                assert_eq!(to_problem(from_problem(problem.clone())), problem);
            }
        }
    }
}
