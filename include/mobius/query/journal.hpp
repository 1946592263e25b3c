// A file that keeps every answer. Methods are deterministic, so a stopped run resumes by running
// again from the start, with the answers on file replayed in place of calls.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <mobius/core/errors.hpp>
#include <mobius/core/fingerprint.hpp>
#include <mobius/core/limits.hpp>
#include <mobius/core/options.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/query/journal_format.hpp>
#include <mobius/query/locked_file.hpp>
#include <mobius/query/witnesses.hpp>

namespace mobius {
namespace detail {

inline void require_journal_size(const LockedFile& file, std::size_t bytes) {
  if (bytes <= limits::journal_bytes) return;
  throw FileError("mobius: " + file.name() + " is past the limit for a journal, " +
                  std::to_string(limits::journal_bytes >> 30) + " GiB");
}

/// Calls visit(mask, answer) for each sound record, and returns the offset after the last one.
template <class Visit>
std::size_t read_records(const LockedFile& file, std::size_t n, Visit visit) {
  require_journal_size(file, file.size());
  const std::size_t size = journal_format::record_size(n);
  const std::size_t block_size = size * ((std::size_t{1} << 20) / size);
  Mask mask(n);
  std::size_t end = journal_format::header_size;
  for (std::size_t offset = end;; offset += block_size) {
    const std::string block = file.read(offset, block_size);
    for (std::size_t at = 0; at + size <= block.size(); at += size) {
      const std::string_view record = std::string_view(block).substr(at, size);
      if (const auto answer = journal_format::parse_record(record, mask)) {
        visit(mask, *answer);
        end = offset + at + size;
      }
    }
    if (block.size() < block_size) return end;
  }
}

class Journal {
 public:
  /// Locks and reads the file. A file that holds answers is not changed before `append`.
  Journal(std::size_t n, const Options& options)
      : file_(options.journal, LockedFile::Access::write),
        n_(n),
        budget_(static_cast<std::uint32_t>(options.budget.value_or(limits::queries))),
        witnesses_(options.tolerance) {
    const std::string expected = journal_format::header(n);
    const std::string found = file_.read(0, expected.size());
    if (found.size() < expected.size() && expected.starts_with(found)) {
      file_.write(0, expected);  // a new file, or one whose run died within the header
    } else if (const std::size_t found_n = journal_format::parse_header(found, file_.name());
               found_n != n) {
      throw FileError("mobius: the journal " + file_.name() + " is from another function, of " +
                      std::to_string(found_n) + " features rather than " + std::to_string(n) +
                      "; choose another path");
    }
    end_ = read_records(file_, n, [&](const Mask& mask, journal_format::Answer answer) {
      if (!keys_.insert(fingerprint(mask.words(), answer.repeat)).second) return;
      values_.push_back(answer.value);
      witnesses_.consider(mask, answer.value);
    });
  }

  /// Throws unless `ask`, given at most `allowance` masks in all, answers as the file does.
  void verify(const Witnesses::Ask& ask, std::size_t allowance) const {
    if (witnesses_.agree_with(ask, allowance)) return;
    throw FileError("mobius: the journal " + file_.name() +
                    " is from another function, model or input: f now answers its masks "
                    "differently; choose another path, or delete the file to start afresh");
  }

  [[nodiscard]] std::optional<double> find(Fingerprint key) const {
    const auto position = keys_.find(key);
    return position ? std::optional(values_[*position]) : std::nullopt;
  }

  /// The masks that smaller budgets had paid for when this budget began. Later records are left
  /// out, so that the list is the same each time that the run resumes.
  [[nodiscard]] std::vector<Mask> masks_of_smaller_budgets(std::uint32_t repeat) const {
    std::vector<Mask> masks;
    bool began = false;
    read_records(file_, n_, [&](const Mask& mask, journal_format::Answer answer) {
      began = began || answer.budget == budget_;
      if (!began && answer.budget < budget_ && answer.repeat == repeat) masks.push_back(mask);
    });
    return masks;
  }

  /// Hands the finite answers to the operating system, which keeps them even if the process is
  /// killed. They overwrite a torn tail. Thread-safe.
  void append(std::span<const Mask> masks, std::span<const double> values, std::uint32_t repeat) {
    std::string bytes;
    for (std::size_t i = 0; i < masks.size(); ++i) {
      if (std::isfinite(values[i])) {
        journal_format::append_record(bytes, masks[i], {values[i], repeat, budget_});
      }
    }
    const std::scoped_lock lock(mutex_);
    require_journal_size(file_, end_ + bytes.size());
    file_.write(end_, bytes);
    end_ += bytes.size();
    if (Clock::now() - flushed_ > flush_interval) flush();
  }

  void flush() {
    file_.flush();
    flushed_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;
  // Bounds what a power cut can take, without making a fast f wait for the disk.
  static constexpr std::chrono::seconds flush_interval{5};

  LockedFile file_;
  std::size_t n_;
  std::uint32_t budget_;
  Witnesses witnesses_;
  FingerprintSet keys_;
  std::vector<double> values_;
  std::size_t end_ = 0;
  std::mutex mutex_;
  Clock::time_point flushed_ = Clock::now();
};

}  // namespace detail

/// Every answer in a journal, for `fit` or for safe keeping. The file is only read.
inline Samples read_journal(const std::filesystem::path& path) {
  namespace format = detail::journal_format;
  const detail::LockedFile file(path, detail::LockedFile::Access::read);
  Samples samples(format::parse_header(file.read(0, format::header_size), file.name()));
  detail::read_records(file, samples.n(), [&](const Mask& mask, format::Answer answer) {
    samples.add(mask, answer.value);
  });
  return samples;
}

}  // namespace mobius
