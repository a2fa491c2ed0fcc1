#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

namespace grpc {
class Channel;
}

namespace nudge {

// Servers and workers have different certificates, so neither can impersonate the other.
enum class Peer { kServer, kWorker };

// Opens a channel that shares no connection, ignores proxy variables and reconnects at least once a
// second. If `credentials` is empty, Credentials::Find chooses the file.
//
//                    loopback                          any other address
//   no credentials   plain                             refused, before anything is sent
//   credentials      plain if the peer is, else TLS    TLS
//
// The token goes only over TLS, to the pinned certificate. Whatever is wrong with the credentials
// fails each call with kFailedPrecondition and a line that names the fix.
//
// It blocks while it probes a loopback address or resolves a name; `give_up` can cancel the latter.
// The channel never resolves the name again, so open a new one after a failure.
std::shared_ptr<grpc::Channel> OpenChannelTo(Peer peer, const std::string& address,
                                             const std::filesystem::path& credentials = {},
                                             const std::function<bool()>& give_up = {});

}  // namespace nudge
