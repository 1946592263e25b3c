// Rank 0 runs the transform. Its f is a batch function that gives every rank a share of the masks.
#include <mpi.h>

#include <cstdint>
#include <exception>
#include <iostream>
#include <span>
#include <vector>

#include <mobius/mobius.hpp>

#include "common/interrupt.hpp"
#include "demo/model.hpp"

namespace {

struct World {
  int rank = 0;
  int size = 1;
};

/// Rank 0 announces how many masks come next, or 0 for the end.
int announce(int count) {
  MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return count;
}

/// Every rank takes part. Only rank 0 supplies `words` and receives `out`.
template <class F>
void answer_together(World world, F& f, std::size_t n, int count, std::vector<std::uint64_t> words,
                     std::span<double> out) {
  mobius::Mask mask(n);
  const std::size_t width = mask.words().size();
  words.resize(count * width);
  MPI_Bcast(words.data(), static_cast<int>(words.size()), MPI_UINT64_T, 0, MPI_COMM_WORLD);
  std::vector<double> share(count);  // 0 in the places of other ranks, so a sum gathers them
  for (int i = world.rank; i < count; i += world.size) {
    mask.assign_words([&](std::size_t w) { return words[i * width + w]; });
    share[i] = f(mask);
  }
  MPI_Reduce(share.data(), out.data(), count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
}

void explain(World world) {
  const auto model = demo::load_model();
  auto f = model.masked(0);
  const std::size_t n = model.names.size();
  if (world.rank != 0) {
    while (const int count = announce(0)) answer_together(world, f, n, count, {}, {});
    return;
  }
  const auto spread = [&](std::span<const mobius::Mask> masks, std::span<double> out) {
    std::vector<std::uint64_t> words;
    for (const mobius::Mask& mask : masks) {
      words.insert(words.end(), mask.words().begin(), mask.words().end());
    }
    answer_together(world, f, n, announce(static_cast<int>(masks.size())), std::move(words), out);
  };
  const mobius::Result result = mobius::transform(
      spread, n, {.max_batch = 256 * world.size, .progress = example::bar_until_interrupt()});
  announce(0);
  std::cout << "On " << world.size << " ranks:\n"
            << mobius::summary(result, {.names = model.names}) << '\n'
            << std::flush;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  example::catch_interrupts();  // on every rank, since the others must serve rank 0 to the end
  World world;
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);
  try {
    explain(world);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);  // the other ranks would wait for ever
  }
  MPI_Finalize();
}
