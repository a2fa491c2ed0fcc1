#include "transport/authorizer.h"

#include <grpc/grpc.h>
#include <grpcpp/security/auth_metadata_processor.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_interceptor.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "domain/mutex.h"
#include "domain/status_macros.h"
#include "transport/settings.h"

namespace nudge {
namespace {

namespace hooks = grpc::experimental;
using Metadata = std::multimap<grpc::string_ref, grpc::string_ref>;

constexpr std::chrono::milliseconds kRevocationPeriod(500);

// The value of a metadata key. Empty unless the key occurs exactly once.
std::string_view ValueOf(const Metadata& metadata, const char* key) {
  if (metadata.count(key) != 1) return {};
  const grpc::string_ref value = metadata.find(key)->second;
  return {value.data(), value.size()};
}

std::string_view TokenIn(const Metadata& metadata) {
  return BearerToken(ValueOf(metadata, "authorization"));
}

bool IsOpenToAll(std::string_view method) { return method.starts_with("/grpc.health.v1.Health/"); }

class TokenCheck : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenCheck(Gate gate) : gate_(std::move(gate)) {}

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*connection*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    const std::string_view method = ValueOf(metadata, ":path");
    if (IsOpenToAll(method)) return grpc::Status::OK;
    const absl::StatusOr<Holder> holder = gate_.Identify(TokenIn(metadata));
    if (!holder.ok()) return ToGrpc(holder.status());
    if (MayCall(holder->role, method)) return grpc::Status::OK;
    return {grpc::StatusCode::PERMISSION_DENIED,
            absl::StrCat("'", holder->name, "' has a ", NameOf(holder->role),
                         "'s token, which cannot do this; use an operator's credentials")};
  }

 private:
  const Gate gate_;
};

// Cancels calls whose token has been revoked. TokenCheck runs only when a call starts, and a
// robot's stream can last for days.
class OpenCalls : public hooks::ServerInterceptorFactoryInterface {
 public:
  explicit OpenCalls(std::filesystem::path tokens) : tokens_(std::move(tokens)) {}

  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* info) override {
    if (info->method() != nullptr && IsOpenToAll(info->method())) return nullptr;
    return new Entry(book_, *info->server_context());
  }

 private:
  using Call = std::shared_ptr<grpc_call>;

  // The token of each running call. It is shared, since gRPC may destroy a call's interceptor after
  // the server.
  struct Book {
    Mutex mutex;
    std::map<Call, std::string> tokens ABSL_GUARDED_BY(mutex);
  };

  // Keeps one call in the book while it lasts.
  class Entry : public hooks::Interceptor {
   public:
    Entry(std::shared_ptr<Book> book, grpc::ServerContextBase& context)
        : book_(std::move(book)), context_(context) {}

    ~Entry() override {
      const Lock lock(book_->mutex);
      book_->tokens.erase(call_);
    }

    void Intercept(hooks::InterceptorBatchMethods* batch) override {
      if (batch->QueryInterceptionHookPoint(
              hooks::InterceptionHookPoints::POST_RECV_INITIAL_METADATA)) {
        grpc_call_ref(context_.c_call());
        call_ = Call(context_.c_call(), grpc_call_unref);
        const Lock lock(book_->mutex);
        book_->tokens.emplace(call_, TokenIn(*batch->GetRecvInitialMetadata()));
      }
      batch->Proceed();
    }

   private:
    std::shared_ptr<Book> book_;
    grpc::ServerContextBase& context_;
    Call call_;
  };

  // If the token list cannot be read, every call is cancelled as unavailable, so that robots retry.
  void EndRevoked() const {
    Lock lock(book_->mutex);
    const auto calls = book_->tokens;
    lock.unlock();  // cancelling may end a call, and so its entry, on this thread
    if (calls.empty()) return;
    const absl::StatusOr<TokenList> valid = TokenList::Read(tokens_);
    for (const auto& [call, token] : calls) {
      if (!valid.ok()) {
        grpc_call_cancel_with_status(call.get(), GRPC_STATUS_UNAVAILABLE,
                                     "the list of tokens cannot be read", nullptr);
      } else if (!valid->Find(token)) {
        grpc_call_cancel_with_status(call.get(), GRPC_STATUS_UNAUTHENTICATED,
                                     "the token has been revoked", nullptr);
      }
    }
  }

  void Watch(const std::stop_token& stop) const {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!never.wait_for(lock, stop, kRevocationPeriod, [&] { return stop.stop_requested(); })) {
      EndRevoked();
    }
  }

  const std::filesystem::path tokens_;
  const std::shared_ptr<Book> book_ = std::make_shared<Book>();
  std::jthread watcher_{[this](const std::stop_token& stop) { Watch(stop); }};
};

}  // namespace

bool MayCall(Role role, std::string_view method) {
  if (method.starts_with("/nudge.v1.WorkerService/")) return true;
  const bool for_robots = method.starts_with("/nudge.v1.RobotService/") ||
                          method == "/nudge.v1.OperatorService/GetSession";  // a rig looks first
  return role == Role::kOperator || (role == Role::kRobot && for_robots);
}

std::shared_ptr<grpc::ServerCredentials> RequireTokens(const Gate& gate,
                                                       grpc::ServerBuilder& builder) {
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> watchers;
  watchers.push_back(std::make_unique<OpenCalls>(gate.folder().tokens()));
  builder.experimental().SetInterceptorCreators(std::move(watchers));

  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({gate.keys().key, gate.keys().certificate});
  std::shared_ptr<grpc::ServerCredentials> credentials = grpc::SslServerCredentials(tls);
  credentials->SetAuthMetadataProcessor(std::make_shared<TokenCheck>(gate));
  return credentials;
}

}  // namespace nudge
