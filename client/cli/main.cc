#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>
#include <map>

#include "client/cli/commands.h"
#include "client/cli/help.h"
#include "client/cli/interaction.h"
#include "client/cli/pedal_command.h"
#include "client/operator.h"
#include "storage/offline/restore.h"

namespace nudge::cli {
namespace {

// The command line: each command is declared next to the one call that it makes.
class Commands {
 public:
  Commands() : app_("Runs sessions on a nudge-server.", "nudge") {
    app_.set_version_flag("--version", NUDGE_VERSION);
    app_.failure_message(Complaint);
    app_.require_subcommand(1)->fallthrough();
    app_.add_option("--server", address_, "The server's address")
        ->envname("NUDGE_SERVER")
        ->capture_default_str();
    app_.add_flag("--json", json_, "Print one line of JSON");
    AddSession(*Group("session", "Start, stop and inspect learning"));
    OnTask(app_, "import", "Store a file of recorded episodes",
           [this] { return Show(Server().Import(task_, input_, ProgressBar())); })
        ->add_option("FILE", input_, "An episodes file")
        ->required();
    OnTask(app_, "export", "Write a task's episodes to a file",
           [this] { return Show(Server().Export(task_, output_), output_); })
        ->add_option("FILE", output_, "The episodes file to write")
        ->required();
    AddEpisode(*Group("episode", "List, show, relabel and discard episodes"));
    AddActor(*Group("actor", "List, pull, pin and apply versions"));
    AddTask(*Group("task", "Fork or delete a task"));
    AddBackups();
    AddPedal();
    AddExamples(app_);
  }

  int Run(int argc, char** argv) {
    CLI11_PARSE(app_, argc, argv);
    const Output output = chosen_();
    std::cout << (json_ ? output.json : output.text);
    return 0;
  }

 private:
  using Action = std::function<Output()>;

  Operator Server() const { return Operator(address_); }

  CLI::App* Group(const char* name, const char* help) {
    return app_.add_subcommand(name, help)->require_subcommand(1);
  }

  CLI::App* Command(CLI::App& parent, const char* name, const char* help, const Action& action) {
    return parent.add_subcommand(name, help)->callback([this, action] { chosen_ = action; });
  }

  CLI::App* OnTask(CLI::App& parent, const char* name, const char* help, const Action& action) {
    CLI::App* command = Command(parent, name, help, action);
    command->add_option("TASK", task_, "The task's name")->required();
    return command;
  }

  CLI::App* OnEpisode(CLI::App& parent, const char* name, const char* help, const Action& action) {
    CLI::App* command = OnTask(parent, name, help, action);
    command
        ->add_option("EPISODE", episode_,
                     "The episode's number, as `episode list` and the console show it, or its id")
        ->required();
    return command;
  }

  void AddSession(CLI::App& group) {
    CLI::App* start = OnTask(group, "start", "Start learning; creates the task if needed", [this] {
      return Show(
          Server().StartSession({task_, policy_, instruction_, *ScheduleNamed(learn_from_)}));
    });
    start->add_option("--policy", policy_, "The policy's name, as in its bundle's policy.json");
    start->add_option("--instruction", instruction_, "What a language policy is told to do");
    start
        ->add_option("--learn-from", learn_from_,
                     "Imitate corrections (SFT), learn from reward (Q-learning), or both")
        ->check(CLI::IsMember({"corrections", "reward", "both"}))
        ->capture_default_str();
    OnTask(group, "stop", "Stop learning; robots then run the pinned or best tested version",
           [this] { return Show(Server().StopSession(task_)); });
    OnTask(group, "status", "Show a task's status",
           [this] { return Show(Server().Status(task_)); });
    OnTask(group, "watch", "Show the status as it changes, until the session stops", [this] {
      WatchSession(Server(), task_, json_);
      return Output();
    });
    OnTask(group, "history", "Show how well each learned version fits the corrections",
           [this] { return Show(Server().History(task_)); });
    Command(group, "list", "Show all tasks", [this] { return Show(Server().ListSessions()); });
    OnTask(group, "wait", "Return when all stored data is inverted and learned from",
           [this] {
             return Show(
                 Server().Wait(task_, timeout_ ? std::optional(Seconds(*timeout_)) : std::nullopt));
           })
        ->add_option("--timeout", timeout_, "Fail after this many seconds")
        ->check(CLI::PositiveNumber);
    AddEvaluation(group);
  }

  void AddEvaluation(CLI::App& group) {
    const Action evaluate = [this] {
      evaluation_.task = task_;
      return Show(Server().Evaluate(evaluation_));
    };
    CLI::App* compare =
        OnTask(group, "evaluate", "Compare versions, with learning paused", evaluate);
    compare->add_option(
        "N", evaluation_.versions,
        "Up to three versions; by default the best learned one, version 0 and zero noise");
    CLI::App* search =
        OnTask(group, "search", "Try constant noise vectors, with learning paused", evaluate);
    search->add_option("--tickets", evaluation_.tickets, "How many constant noise vectors to try")
        ->required()
        ->check(CLI::PositiveNumber);
    for (CLI::App* command : {compare, search}) {
      command
          ->add_option("--episodes", evaluation_.episodes,
                       "The most episodes to run for each version; 0 ends an evaluation")
          ->capture_default_str();
    }
  }

  void AddEpisode(CLI::App& group) {
    OnTask(group, "list", "Show a task's episodes",
           [this] { return Show(Server().ListEpisodes(task_)); });
    OnEpisode(group, "show",
              "Show who had control, what was not taught, and how a version compares",
              [this] { return ShowEpisode(); })
        ->add_option("--version", version_,
                     "The version to compare with; by default the newest learned one");
    OnEpisode(group, "relabel", "Change how an episode ended",
              [this] { return Show(Server().Relabel(task_, episode_, *OutcomeNamed(outcome_))); })
        ->add_option("OUTCOME", outcome_)
        ->required()
        ->check(CLI::IsMember({"success", "failure", "timeout", "aborted"}));
    OnEpisode(group, "discard", "Keep an episode but learn nothing from it",
              [this] { return Show(Server().Discard(task_, episode_)); });
    OnEpisode(group, "restore", "Undo a discard",
              [this] { return Show(Server().Discard(task_, episode_, false)); });
  }

  // The comparison needs the task's bundle and worker. Without them, the rest is still shown.
  Output ShowEpisode() const {
    const Operator server = Server();
    const EpisodeDetail detail = server.ShowEpisode(task_, episode_);
    try {
      return Show(detail, server.Compare({task_, detail.episode.id, version_}), "");
    } catch (const Error& error) {
      if (version_) throw;
      return Show(detail, std::nullopt, error.what());
    }
  }

  void AddActor(CLI::App& group) {
    OnTask(group, "list", "Show a task's versions and their success rates",
           [this] { return Show(Server().ListVersions(task_)); });
    CLI::App* pull = OnTask(group, "pull", "Save a version as an actor file", [this] {
      return Show(Server().Pull(task_, version_, output_, latest_), output_);
    });
    pull->add_option("--version", version_, "By default the one that robots run outside a session");
    pull->add_flag("--latest", latest_,
                   "The newest learned version, even if it has not been tried");
    pull->add_option("--output", output_, "The file to write")->required();
    OnTask(group, "pin", "Make robots run one version",
           [this] { return Show(Server().Pin(task_, *version_)); })
        ->add_option("N", version_, "The version's number")
        ->required();
    OnTask(group, "unpin", "Let the server choose the version again",
           [this] { return Show(Server().Unpin(task_)); });
    CLI::App* apply =
        Command(group, "apply", "Compute an actor's noise for each state, with no server",
                [this] { return ApplyActor(actor_, input_, output_); });
    apply->add_option("FILE", actor_, "An actor file")->required();
    apply->add_option("--input", input_, "A safetensors file with the tensor `state`")->required();
    apply->add_option("--output", output_, "The file to write, with the tensor `noise`")
        ->required();
  }

  void AddTask(CLI::App& group) {
    CLI::App* fork =
        OnTask(group, "fork", "Learn from a task's episodes under another policy", [this] {
          return Show(Server().Fork({task_, new_task_, policy_, instruction_}, ProgressBar()));
        });
    fork->add_option("NEW", new_task_, "The new task's name")->required();
    fork->add_option("--policy", policy_, "A served policy with the same joints")->required();
    fork->add_option("--instruction", instruction_, "The instruction; by default the old task's");
    OnTask(group, "delete", "Remove a task with all its episodes and versions", [this] {
      const Operator server = Server();
      if (!yes_) ConfirmDeletion(server.Status(task_));
      return ShowDeleted(server.DeleteTask(task_));
    })->add_flag("-y,--yes", yes_, "Do not ask for confirmation");
  }

  void AddBackups() {
    Command(app_, "backup", "Copy a running server's database to a file on this machine",
            [this] { return ShowBackup(Server().Backup(output_), output_); })
        ->add_option("FILE", output_, "The file to write")
        ->required();
    CLI::App* restore =
        Command(app_, "restore", "Make a data folder from a backup, with no server", [this] {
          OrThrow(storage::Restore(input_, output_));
          return ShowRestored(output_);
        });
    restore->add_option("FILE", input_, "A file that `nudge backup` wrote")->required();
    restore->add_option("--data", output_, "The new folder")->required();
  }

  void AddPedal() {
    CLI::App* pedal =
        Command(app_, "pedal", "List input devices, and show a pedal's presses", [this] {
          Output devices = Show(InputSystem().List());
          if (list_) return devices;
          if (!json_ && pedal_.device.empty()) std::cout << devices.text << std::flush;
          WatchPedal(pedal_, json_, std::cout);
          return Output();
        });
    pedal->add_option("DEVICE", pedal_.device, "By default the foot switch that is plugged in");
    pedal->add_flag("--list", list_, "Only list the devices");
    pedal->add_option("--keys", pedal_.keys, "Remap keys, as in takeover=f13,success=enter");
    pedal->add_flag("--toggle", pedal_.toggle, "One press takes over and the next hands back");
  }

  CLI::App app_;
  Action chosen_;
  std::string address_ = kDefaultAddress;
  bool json_ = false;
  std::string task_;
  std::string new_task_;
  std::string policy_;
  std::string instruction_;
  std::string learn_from_ = "both";
  EvaluationRequest evaluation_;
  std::string episode_;
  std::string outcome_;
  std::optional<double> timeout_;
  std::optional<std::int64_t> version_;
  std::string actor_;
  std::string input_;
  std::string output_;
  PedalOptions pedal_;
  bool list_ = false;
  bool yes_ = false;
  bool latest_ = false;
};

}  // namespace
}  // namespace nudge::cli

int main(int argc, char** argv) try {
  return nudge::cli::Commands().Run(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "nudge: " << error.what() << '\n';
  return 1;
}
