#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "domain/tick.h"

namespace nudge {

// A scripted server for one side of the protocol: it acknowledges any robot's uploads, and needs
// no policy. The client's benchmark and tests use it where the policy has cameras.
class ScriptedPeer {
 public:
  struct Script {
    std::string listen = "127.0.0.1:0";
    std::vector<std::string> actor_files;  // pushed in turn, over and over
    int uploads_per_version = 1;
    std::function<void(Record)> receive;  // called before the acknowledgement
  };

  explicit ScriptedPeer(Script script);
  ~ScriptedPeer();

  const std::string& address() const { return address_; }

 private:
  class Service;
  std::unique_ptr<Service> service_;
  std::string address_;
};

}  // namespace nudge
