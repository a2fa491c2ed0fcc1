#include "storage/images.h"

#include <map>

namespace nudge::storage {

#define NUDGE_IMAGES \
  " FROM images WHERE episode = (SELECT coalesce(images_of, id) FROM episodes WHERE id = ?)"

absl::StatusOr<std::vector<Image>> ReadImages(Connection& sql, EpisodeId episode, std::int64_t tick,
                                              bool previews) {
  return sql.List("SELECT camera, jpeg" NUDGE_IMAGES " AND tick = ? AND preview = ?",
                  {episode, tick, previews},
                  [](Row& row) { return Image{row.Bytes(), row.Bytes()}; });
}

absl::StatusOr<std::string> ReadPicture(Connection& sql, EpisodeId episode, std::int64_t tick,
                                        const std::string& camera) {
  return sql.One(
      "SELECT jpeg" NUDGE_IMAGES " AND tick = ? AND camera = ?", {episode, tick, camera},
      [](Row& row) { return row.Bytes(); },
      absl::NotFoundError("that tick has no picture from that camera"));
}

absl::StatusOr<bool> HasPictures(Connection& sql, EpisodeId episode) {
  return sql.One("SELECT EXISTS (SELECT 1" NUDGE_IMAGES ")", {episode},
                 [](Row& row) { return row.Integer() != 0; });
}

absl::StatusOr<std::vector<CameraTicks>> ListPictures(Connection& sql, EpisodeId episode) {
  std::map<std::string, std::vector<std::int64_t>> found;
  NUDGE_RETURN_IF_ERROR(
      sql.ForEach("SELECT camera, tick" NUDGE_IMAGES " ORDER BY tick", {episode}, [&](Row& row) {
        std::vector<std::int64_t>& ticks = found[row.Bytes()];
        ticks.push_back(row.Integer());
      }));
  std::vector<CameraTicks> cameras;
  cameras.reserve(found.size());
  for (auto& [name, ticks] : found) cameras.push_back({name, std::move(ticks)});
  return cameras;
}

}  // namespace nudge::storage
