//! Coverage reports: how far one is from its threshold, and which lines it lacks.

/// How the coverage tools say that a threshold was missed.
const MISSED: [&str; 5] = ["not reached", "less than", "not met", "does not meet", "is below"];

const MAX_ROWS: usize = 25;

/// The first line that says so, and by how many points all thresholds were missed together.
pub fn shortfall(output: &str) -> Option<(&str, f64)> {
    let gap = |line: &str| {
        let found = line.split(|c: char| !c.is_ascii_digit() && c != '.');
        let found = found.filter_map(|word| word.trim_matches('.').parse().ok());
        let numbers: Vec<f64> = found.collect();
        let [.., one, other] = numbers[..] else { return None };
        Some((one - other).abs())
    };
    let says_so =
        |line: &&str| line.contains("overage") && MISSED.iter().any(|phrase| line.contains(phrase));
    let lines = output.lines().rev().take(200).filter(says_so);
    let gaps = lines.filter_map(|line| Some((line.trim(), gap(line)?)));
    gaps.reduce(|(_, sum), (earlier, gap)| (earlier, sum + gap))
}

/// The table's header, and its rows for the files that are not wholly covered.
pub fn uncovered(output: &str) -> Option<String> {
    let is_header = |line: &&str| {
        line.contains("Stmts") && (line.contains("Cover") || line.contains("Uncovered Line"))
    };
    let header = output.lines().rfind(is_header)?;
    let table = &output[output.rfind(header)?..];
    let is_lacking = |row: &&str| {
        let cells: Vec<_> = row.split(['|', ' ']).filter(|cell| !cell.is_empty()).collect();
        matches!(cells[..], [.., _, _, _])
            && !matches!(cells[..], [.., "100%" | "100.00%"] | [.., "100", "100"])
    };
    let rows = table.lines().take_while(|row| !row.trim().is_empty()).filter(is_lacking);
    let tight = |row: &str| row.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(rows.take(MAX_ROWS).map(tight).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::{shortfall, uncovered};

    #[test]
    fn each_tool_says_how_far_it_is() {
        for (line, gap) in [
            ("FAIL Required test coverage of 80% not reached. Total coverage: 62.50%", 17.5),
            ("Coverage failure: total of 60 is less than fail-under=80", 20.0),
            (r#"Jest: "global" coverage threshold for lines (80%) not met: 75%"#, 5.0),
            ("ERROR: Coverage for lines (70%) does not meet global threshold (80%)", 10.0),
            ("Line coverage (79.00%) is below the expected minimum coverage (80.00%).", 1.0),
        ] {
            assert_eq!(shortfall(&format!("3 passed\n{line}\n")), Some((line, gap)));
        }
        assert_eq!(shortfall("Required test coverage of 80% reached. Total coverage: 90%"), None);
    }

    #[test]
    fn whole_files_are_left_out_of_the_table() {
        let output = "Name   Stmts  Miss  Cover  Missing\n-----\na.py  4  0  100%\n\
                      b.py  9  3  67%   4-5, 100\n\n2 passed in 1s\n";
        let table = "Name Stmts Miss Cover Missing\nb.py 9 3 67% 4-5, 100";
        assert_eq!(uncovered(output).unwrap(), table);
    }
}
