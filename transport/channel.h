#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

namespace grpc {
class Channel;
}

namespace nudge {

// Each has a certificate of its own, so neither can pose as the other.
enum class Peer { kServer, kWorker };

// A connection of its own that ignores proxy variables and retries at least once a second. An empty
// path for the credentials means the user's.
//
//                    loopback                          any other address
//   no credentials   plain                             refused, before anything is sent
//   credentials      plain if the peer is, else TLS    TLS
//
// The token goes only over TLS, to the pinned certificate. Whatever is wrong with the credentials
// fails each call with kFailedPrecondition and a line that names the fix.
//
// It blocks to probe loopback, and to look a name up, until `give_up` says so. The channel keeps
// the addresses that the name had then, so open a new one after a failure.
std::shared_ptr<grpc::Channel> OpenChannelTo(Peer peer, const std::string& address,
                                             const std::filesystem::path& credentials = {},
                                             const std::function<bool()>& give_up = {});

}  // namespace nudge
