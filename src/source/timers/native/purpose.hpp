#pragma once

#include "source/timers/native/stamps.hpp"

namespace gpudiag::native {

/// Tells a measurement from a difference that only steers the program or shows its progress, by
/// following the difference that one closing read goes into to everywhere it ends up.
class Purpose {
 public:
  Purpose(const Outline& code, const Variables& variables, const Stamps& stamps, const Read& close,
          const std::vector<const Read*>& opens);

  bool measures(Stretch value);

 private:
  void find_progress_loop();
  bool opens_in(const Block& block) const;
  bool measures_as_argument(Stretch value, Position bracket);
  bool is_measured_by(const Block& function, std::size_t argument);
  bool measures_when_stored(const Store& store);
  bool measures_when_returned(Position keyword);
  bool counts(Position use) const;
  bool is_alarm(const Block& branch, bool taken, Position use) const;
  bool is_time(Stretch expression) const;

  const Outline& code_;
  const Variables& variables_;
  const Stamps& stamps_;
  const Read& close_;
  std::vector<Place> open_places_;
  /// A loop that repeats the closing read and not the opening one, with the helpers between.
  std::vector<const Block*> progress_;
  std::set<std::pair<Position, Position>> seen_;
};

}  // namespace gpudiag::native
