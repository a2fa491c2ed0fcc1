// A file of the spool, as a crash or a failing disk might leave it. Whatever it holds, a record
// that comes before or after it must still be read.
#include "client/link/spool_file.h"

#include "domain/status_macros.h"
#include "tests/fuzz/target.h"
#include "tests/support/fixtures.h"

namespace nudge::fuzz {
namespace {

std::vector<std::string> SpoolSeeds() {
  std::string file;
  for (const Record& record : test::Records("Rh", Outcome::kSuccess)) file += EncodeSpooled(record);
  return {file, file.substr(0, file.size() - 1)};
}

absl::Status RunSpool(std::string_view input) {
  static const Record kWhole = test::Ticks("R")[0];
  static const std::string kEncoded = EncodeSpooled(kWhole);
  const std::vector<Record> records = DecodeSpooled(absl::StrCat(kEncoded, input, kEncoded));
  Require(records.size() >= 2 && records.front() == kWhole && records.back() == kWhole);
  return DecodeSpooled(input).empty() ? Invalid("no record is whole") : absl::OkStatus();
}

}  // namespace

const Target kSpoolFile = {"spool", SpoolSeeds, RunSpool};

}  // namespace nudge::fuzz
