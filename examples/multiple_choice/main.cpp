// Which sentences of a passage lead FLAN-T5 to its answer.
#include <iostream>
#include <string>

#include <mobius/mobius.hpp>

#include "common/onnx/text_task.hpp"

int main(int argc, char** argv) {
  return example::run_job(argc, argv, [](const example::Job& job) {
    example::TextTask task(job.tasks[0]);
    const auto f = task.function();
    const mobius::Result result = mobius::transform(f, f.n(), job.options(task.journal()));

    const mobius::FeatureNames sentences = task.names();
    const std::string title = task.content().at("question").get<std::string>() +
                              " The model says \"" + task.label() + "\", log-odds " +
                              example::signed_number(task.whole_text());
    const mobius::Interactions pairs =
        mobius::interactions(result.spectrum, mobius::Index::k_sii, 2);
    const mobius::DisplayOptions of_pairs{sentences, 10, "Sentences and their pairs (k-SII)"};
    std::cout << mobius::summary(result, {.names = sentences, .count = 0, .title = title}) << '\n'
              << mobius::table(pairs, of_pairs);

    const std::int64_t size = std::min<std::int64_t>(2, std::ssize(sentences));
    for (const auto& [way, extreme] :
         {std::pair("for", mobius::highest_mask(result.spectrum, size)),
          std::pair("against", mobius::lowest_mask(result.spectrum, size))}) {
      double actual = 0;
      f({&extreme.mask, 1}, {&actual, 1});
      std::cout << "The shortened passage that speaks most " << way << " this answer (predicted "
                << example::signed_number(extreme.value) << ", the model gives "
                << example::signed_number(actual) << "):\n";
      for (const int i : extreme.mask.features()) std::cout << "  " << sentences[i] << '\n';
    }
    job.save(mobius::stacked(
        {mobius::sentence_plot(pairs, {.names = sentences, .count = 5, .title = title}),
         mobius::bar_chart(pairs, of_pairs)}));
  });
}
