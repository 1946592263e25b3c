// A file that keeps every answer. Methods are deterministic, so a stopped run resumes by running
// again from the start, with the answers on file replayed in place of calls.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mobius/core/errors.hpp>
#include <mobius/core/fingerprint.hpp>
#include <mobius/core/limits.hpp>
#include <mobius/core/options.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/io/sync_folder.hpp>
#include <mobius/query/active_features.hpp>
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

/// Lookups and the masks that come out are over the active features. The file has all features.
class Journal {
 public:
  /// Who paid for an answer, going by the budget in its record.
  enum class Payer : std::uint8_t {
    earlier_run,  ///< before this budget began, so that these are the same at each resumption
    this_run,     ///< this budget
    other_run,    ///< a later run, or one that paid for more than this budget holds
  };
  struct Entry {
    double value = 0;
    std::uint32_t budget = 0;
    Payer payer = Payer::other_run;
  };

  /// Locks and reads the file. A file that holds answers is not changed before `append`.
  Journal(ActiveFeatures features, const Options& options)
      : file_(options.journal, LockedFile::Access::write),
        features_(std::move(features)),
        budget_(static_cast<std::uint32_t>(options.budget.value_or(limits::queries))),
        witnesses_(options.tolerance) {
    const std::size_t n = features_.all();
    const std::string expected = journal_format::header(n);
    const std::string found = file_.read(0, expected.size());
    if (found.size() < expected.size() && expected.starts_with(found)) {
      file_.write(0, expected);  // a new file, or one whose run died within the header
      sync_folder_of(options.journal);
    } else if (const std::size_t found_n = journal_format::parse_header(found, file_.name());
               found_n != n) {
      throw FileError("mobius: the journal " + file_.name() + " is from another function, of " +
                      std::to_string(found_n) + " features rather than " + std::to_string(n) +
                      "; choose another path");
    }
    read_entries();
    name_payers();
  }

  /// Throws unless `ask`, given at most `allowance` masks in all, answers as the file does.
  void verify(const Witnesses::Ask& ask, std::size_t allowance) const {
    const std::optional<double> gap = witnesses_.disagreement(ask, allowance);
    if (!gap) return;
    std::array<char, 32> digits{};
    char* const end = digits.data() + digits.size();
    const std::string size(
        digits.data(), std::to_chars(digits.data(), end, *gap, std::chars_format::general, 2).ptr);
    throw FileError("mobius: the journal " + file_.name() +
                    " is from another function, model or input: f's answers differ from it by " +
                    size +
                    "; choose another path or, if that is only rounding, give a larger tolerance");
  }

  /// Null if there is no such answer.
  [[nodiscard]] const Entry* find(Fingerprint key) const {
    const auto position = keys_.find(key);
    return position ? &entries_[*position] : nullptr;
  }

  [[nodiscard]] std::int64_t count(Payer payer) const {
    return std::ranges::count(entries_, payer, &Entry::payer);
  }

  /// The records that fail their checksum.
  [[nodiscard]] std::int64_t damaged() const { return damaged_; }

  /// How many smaller budgets came before this one.
  [[nodiscard]] std::int64_t raises() const {
    std::set<std::uint32_t> budgets;
    for (const Entry& entry : entries_) {
      if (entry.payer == Payer::earlier_run && entry.budget < budget_) budgets.insert(entry.budget);
    }
    return std::ssize(budgets);
  }

  [[nodiscard]] std::vector<Mask> masks_of_earlier_runs(std::uint32_t repeat) const {
    std::vector<Mask> masks;
    read_records(file_, features_.all(), [&](const Mask& wide, journal_format::Answer answer) {
      if (answer.repeat != repeat) return;
      Mask mask = features_.narrow(wide);
      const Entry* entry = find(fingerprint(mask.words(), repeat));
      if (entry && entry->payer == Payer::earlier_run) masks.push_back(std::move(mask));
    });
    return masks;
  }

  /// Counts all that this budget has paid for, also since the file was opened, as an earlier run's.
  void disown() {
    read_entries();
    for (Entry& entry : entries_) {
      if (entry.budget == budget_) entry.payer = Payer::earlier_run;
    }
  }

  /// Hands the finite answers to the operating system, which keeps them even if the process is
  /// killed. They overwrite a torn tail. The masks have all features. Thread-safe.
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

  void read_entries() {
    std::size_t sound = 0;
    end_ =
        read_records(file_, features_.all(), [&](const Mask& wide, journal_format::Answer answer) {
          ++sound;
          if (!keys_.insert(fingerprint(features_.narrow(wide).words(), answer.repeat)).second)
            return;
          entries_.push_back({answer.value, answer.budget});
          witnesses_.consider(wide, answer.value);
        });
    const std::size_t records =
        (end_ - journal_format::header_size) / journal_format::record_size(features_.all());
    damaged_ = static_cast<std::int64_t>(records - sound);
  }

  void name_payers() {
    const auto began = std::ranges::find(entries_, budget_, &Entry::budget);
    const bool all_fit = std::cmp_less_equal(began - entries_.begin(), budget_);
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (entry->budget == budget_) entry->payer = Payer::this_run;
      if (entry < began && (all_fit || entry->budget < budget_)) entry->payer = Payer::earlier_run;
    }
  }

  LockedFile file_;
  ActiveFeatures features_;
  std::uint32_t budget_;
  Witnesses witnesses_;
  FingerprintSet keys_;
  std::vector<Entry> entries_;
  std::int64_t damaged_ = 0;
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
