#include "policy/worker/field.h"

#include <algorithm>
#include <set>
#include <utility>

#include "domain/status_macros.h"
#include "domain/validation.h"
#include "inversion/sampler.h"

namespace nudge {
namespace {

// What one call carries, so that it fits in a message and ends well within its timeout.
constexpr std::size_t kCallBytes = kMaxMessageBytes / 4;
constexpr std::size_t kCallObservations = 8;
constexpr std::size_t kCallRows = 32;

// After losing a worker or a handle this many times in a row, a call fails with kUnavailable.
constexpr int kMaxLosses = 8;

std::size_t BytesOf(const Observation& observation) {
  std::size_t bytes = observation.state.size() * sizeof(float);
  for (const Image& image : observation.images) bytes += image.jpeg.size();
  for (const Observation& earlier : observation.history) bytes += BytesOf(earlier);
  return bytes;
}

}  // namespace

WorkerField::WorkerField(WorkerSource& workers, const PolicySpec& policy,
                         std::function<bool()> give_up, std::span<const Observation> observations,
                         std::string instruction, bool urgent)
    : workers_(workers),
      give_up_(std::move(give_up)),
      instruction_(std::move(instruction)),
      urgent_(urgent),
      features_(observations.size(), policy.feature_size) {
  for (const Observation& observation : observations) contexts_.push_back({observation});
}

absl::Status WorkerField::Recover(const Link& link, const absl::Status& failure) {
  // A policy that raises may have lost its device, so it must pass the check again.
  if (WorkerIsDown(failure) || absl::IsInternal(failure)) workers_.Drop(link, failure);
  if (!WorkerIsDown(failure) && !absl::IsNotFound(failure)) {
    return At("worker " + link->address, failure);
  }
  for (Context& context : contexts_) {
    if (context.link == link) context.link = nullptr;
  }
  if (++losses_ < kMaxLosses) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("worker ", link->address, " failed repeatedly: ", failure.message()));
}

absl::Status WorkerField::EncodeRound(std::span<const int> contexts) {
  NUDGE_ASSIGN_OR_RETURN(const std::vector<Link> links, workers_.Usable());
  const std::size_t share = std::min(kCallObservations, (contexts.size() - 1) / links.size() + 1);
  std::vector<std::pair<std::span<const int>, std::unique_ptr<EncodeCall>>> calls;
  while (!contexts.empty() && calls.size() < links.size()) {
    std::vector<Observation> observations;
    for (std::size_t bytes = 0;
         observations.size() < std::min(share, contexts.size()) && bytes < kCallBytes;) {
      bytes +=
          BytesOf(observations.emplace_back(contexts_[contexts[observations.size()]].observation));
    }
    auto call = links[calls.size()]->Encode(observations, instruction_, urgent_);
    calls.emplace_back(contexts.first(observations.size()), std::move(call));
    contexts = contexts.subspan(observations.size());
  }
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const auto& [sent, call] = calls[i];
    if (const absl::Status status = call->Wait(give_up_); !status.ok()) {
      NUDGE_RETURN_IF_ERROR(Recover(links[i], status));
      continue;
    }
    const v1::EncodeResponse& response = call->response();
    const auto count = static_cast<int>(sent.size());
    if (response.handles_size() != count || response.features_size() != count * features_.cols()) {
      return Invalid("worker ", links[i]->address, " returned features of the wrong size");
    }
    const Eigen::Map<const Matrix> features(response.features().data(), count, features_.cols());
    for (int row = 0; row < count; ++row) {
      contexts_[sent[row]].link = links[i];
      contexts_[sent[row]].handle = response.handles(row);
      features_.row(sent[row]) = features.row(row);
    }
  }
  return absl::OkStatus();
}

absl::Status WorkerField::EncodeMissing(std::span<const int> contexts) {
  const std::set<int> needed(contexts.begin(), contexts.end());
  while (true) {
    std::vector<int> missing;
    std::ranges::copy_if(needed, std::back_inserter(missing),
                         [this](int context) { return contexts_[context].link == nullptr; });
    if (missing.empty()) return absl::OkStatus();
    NUDGE_RETURN_IF_ERROR(EncodeRound(missing));
  }
}

absl::StatusOr<Matrix> WorkerField::Encode() {
  NUDGE_RETURN_IF_ERROR(EncodeMissing(AllRows(features_.rows())));
  NUDGE_RETURN_IF_ERROR(CheckValues("a worker's features",
                                    {features_.data(), static_cast<std::size_t>(features_.size())},
                                    static_cast<int>(features_.size())));
  return features_;
}

absl::Status WorkerField::FlowRound(std::span<const int> contexts, const Matrix& x,
                                    std::optional<float> t, std::vector<int>& rows_left,
                                    Matrix& result) {
  struct Share {
    std::vector<int> rows;
    std::vector<std::uint64_t> handles;
    std::unique_ptr<FlowCall> call;
  };
  const std::size_t limit =
      std::clamp<std::size_t>(kCallBytes / (x.cols() * sizeof(float)), 1, kCallRows);
  std::map<Link, Share> shares;
  for (const int row : std::exchange(rows_left, {})) {
    const Context& context = contexts_[contexts[row]];
    Share& share = shares[context.link];
    if (share.rows.size() == limit) {
      rows_left.push_back(row);
    } else {
      share.rows.push_back(row);
      share.handles.push_back(context.handle);
    }
  }
  for (auto& [link, share] : shares)
    share.call = link->Flow(share.handles, RowsOf(x, share.rows), t, urgent_);
  for (const auto& [link, share] : shares) {
    if (const absl::Status status = share.call->Wait(give_up_); !status.ok()) {
      NUDGE_RETURN_IF_ERROR(Recover(link, status));
      rows_left.insert(rows_left.end(), share.rows.begin(), share.rows.end());
      continue;
    }
    const auto& chunks = share.call->response().chunks();
    if (chunks.size() != std::ssize(share.rows) * x.cols()) {
      return Invalid("worker ", link->address, " returned chunks of the wrong size");
    }
    const Eigen::Map<const Matrix> answer(chunks.data(), std::ssize(share.rows), x.cols());
    for (Eigen::Index i = 0; i < answer.rows(); ++i) result.row(share.rows[i]) = answer.row(i);
  }
  return absl::OkStatus();
}

absl::StatusOr<Matrix> WorkerField::Flow(std::span<const int> contexts, const Matrix& x,
                                         std::optional<float> t) {
  Matrix result(x.rows(), x.cols());
  for (std::vector<int> rows_left = AllRows(x.rows()); !rows_left.empty();) {
    if (give_up_ && give_up_()) return absl::CancelledError("the work was cancelled");
    NUDGE_RETURN_IF_ERROR(EncodeMissing(contexts));
    NUDGE_RETURN_IF_ERROR(FlowRound(contexts, x, t, rows_left, result));
  }
  losses_ = 0;
  return result;
}

}  // namespace nudge
