// Why DistilBERT finds a text positive or negative, with the words as features.
#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include <mobius/mobius.hpp>

#include "common/onnx/text_task.hpp"

namespace {

/// Out of its sentence, a word that occurs more than once needs its number: "not #2".
mobius::FeatureNames numbered(const mobius::FeatureNames& words) {
  mobius::FeatureNames names;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool repeats = std::count(words.begin(), words.end(), *word) > 1;
    const auto number = std::count(words.begin(), word + 1, *word);
    names.push_back(repeats ? *word + " #" + std::to_string(number) : *word);
  }
  return names;
}

mobius::Svg explain(const std::filesystem::path& path, const example::Job& job) {
  example::TextTask task(path);
  const auto f = task.function();
  const mobius::Result result = mobius::transform(f, f.n(), job.options(task.journal()));

  const mobius::FeatureNames words = task.names();
  const std::string verdict = task.content().value("title", "") +
                              (task.whole_text() > 0 ? "positive" : "negative") + ", log-odds " +
                              example::signed_number(task.whole_text());
  const std::vector<mobius::Term> terms = mobius::terms_of_order(result.spectrum, 1, 3);
  const std::vector<double> shapley = mobius::shapley(result.spectrum);
  const bool is_short = words.size() <= 10;
  const std::int64_t count = is_short ? 6 : 12;
  const mobius::DisplayOptions of_terms{numbered(words), count, "Terms of order 1 to 3"};
  const mobius::DisplayOptions of_words{numbered(words), count, "Shapley values",
                                        result.shapley_error};

  std::cout << mobius::summary(result, {.names = words, .count = 0, .title = verdict}) << '\n'
            << mobius::table(terms, of_terms) << mobius::table(shapley, of_words) << '\n';
  // A term is an effect with all other words absent, which says little about a long text.
  const mobius::Interactions drawn =
      is_short ? mobius::interactions(result.spectrum, mobius::Index::moebius, 3)
               : mobius::interactions(result.spectrum, mobius::Index::k_sii, 2);
  return mobius::stacked({mobius::sentence_plot(drawn, {words, count / 2, verdict}),
                          mobius::side_by_side({mobius::bar_chart(terms, of_terms),
                                                mobius::bar_chart(shapley, of_words)})});
}

}  // namespace

int main(int argc, char** argv) {
  return example::run_job(argc, argv, [](const example::Job& job) {
    std::vector<mobius::Svg> parts;
    for (const auto& task : job.tasks) {
      if (example::interrupted() == 0) parts.push_back(explain(task, job));
    }
    job.save(mobius::stacked(parts));
  });
}
