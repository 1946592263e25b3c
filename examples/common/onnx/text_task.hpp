// A tokenized text and its model, as a function of which words or sentences are present.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <mobius/explain/maskers/tokens.hpp>
#include <mobius/io/display.hpp>

#include "common/onnx/session.hpp"
#include "common/onnx/task.hpp"

namespace example {

class TextTask {
 public:
  using Tokens = std::vector<std::int64_t>;

  explicit TextTask(const std::filesystem::path& path)
      : content_(read_task(path)),
        journal_(std::filesystem::path(path).replace_extension("journal")),
        session_(content_.at("model").get<std::string>()),
        tokens_(content_.at("tokens").get<Tokens>()),
        logits_(session_.run<std::int64_t>(tokens_, {1, std::ssize(tokens_)})) {
    logits_.resize(content_.at("labels").size());  // a question may have fewer than four options
    const auto chosen = std::max_element(logits_.begin(), logits_.end()) - logits_.begin();
    target_ = content_.value("target", static_cast<std::size_t>(chosen));
  }

  [[nodiscard]] const nlohmann::json& content() const { return content_; }
  [[nodiscard]] mobius::FeatureNames names() const { return content_.at("names"); }
  /// Where the answers are kept, so that a second run costs no inference.
  [[nodiscard]] const std::filesystem::path& journal() const { return journal_; }
  /// The class that is explained: the task's, or else the model's choice on the whole text.
  [[nodiscard]] std::string label() const { return content_.at("labels").at(target_); }
  [[nodiscard]] double whole_text() const { return log_odds(logits_, target_); }

  /// The log-odds of label(). It refers to this object.
  [[nodiscard]] auto function() {
    std::optional<std::int64_t> replacement;
    if (content_.contains("replacement"))
      replacement = content_.at("replacement").get<std::int64_t>();
    return mobius::token_masker(
        [this](std::span<const Tokens> texts, std::span<double> out) { score(texts, out); },
        tokens_, replacement, {.groups = content_.at("groups").get<mobius::Groups>()});
  }

 private:
  /// Texts of one length go together, so that no work is spent on padding.
  void score(std::span<const Tokens> texts, std::span<double> out) {
    std::map<std::int64_t, std::vector<std::size_t>> by_length;
    for (std::size_t i = 0; i < texts.size(); ++i) by_length[std::ssize(texts[i])].push_back(i);
    for (const auto& [length, members] : by_length) {
      Tokens batch;
      for (const std::size_t i : members)
        batch.insert(batch.end(), texts[i].begin(), texts[i].end());
      const std::vector<float> logits =
          session_.run<std::int64_t>(batch, {std::ssize(members), length});
      const std::size_t classes = logits.size() / members.size();
      for (std::size_t j = 0; j < members.size(); ++j) {
        out[members[j]] = log_odds(std::span(logits).subspan(j * classes, logits_.size()), target_);
      }
    }
  }

  nlohmann::json content_;
  std::filesystem::path journal_;
  Session session_;
  Tokens tokens_;
  std::vector<float> logits_;
  std::size_t target_ = 0;
};

}  // namespace example
