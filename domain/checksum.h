#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace nudge {

// SHA-256 over a list of parts. Each is preceded by its length as eight little-endian bytes, so
// moving a boundary changes the result.
class Checksum {
 public:
  Checksum();

  Checksum& Add(std::string_view part);
  Checksum& Add(std::span<const float> part);

  // 64 hexadecimal digits. Call it once.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace nudge
