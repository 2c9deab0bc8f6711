//! Reading a counterexample back, in any form that `taut verify` gives it.

use std::path::Path;

use taut_core::Witness;

use crate::{Error, ErrorKind, Role, Tensor, source};

/// A line and what is wrong there.
type Fault = (usize, String);

/// Reads values for `tensors` from a file in the VNN-LIB standard's form, in VNN-COMP's, or in
/// taut's JSON. The outputs are empty if the file has none.
pub fn read_witness(path: &Path, tensors: &[Tensor]) -> Result<Witness, Error> {
    let bytes = source::read(path)?;
    parse(&String::from_utf8_lossy(&bytes), tensors)
        .map_err(|(line, message)| Error::new(path, ErrorKind::Syntax { line, message }))
}

/// All three forms are names with numbers after them, once their punctuation is gone.
fn parse(text: &str, tensors: &[Tensor]) -> Result<Witness, Fault> {
    let mut values: Vec<Vec<Option<f64>>> =
        tensors.iter().map(|tensor| vec![None; tensor.range().len()]).collect();
    // The tensor and the element that the next number belongs to.
    let mut next: Option<(usize, usize)> = None;
    // SMT-LIB writes a negative number as `(- 0.5)`.
    let (mut last, mut sign) = (1, 1.0);
    // Whether a name has not had a number yet.
    let mut is_awaited = false;
    for (line, text) in (1..).zip(text.lines()) {
        let mut words =
            text.split(|it: char| it.is_whitespace() || "\u{feff}(){}[],:\"".contains(it));
        while let Some(word) = words.find(|word| !word.is_empty()) {
            match (word.parse::<f64>(), &mut next) {
                (Ok(value), Some((tensor, element))) => {
                    let slot = values[*tensor].get_mut(*element).filter(|slot| slot.is_none());
                    let name = &tensors[*tensor].name;
                    *slot.ok_or((line, format!("{name} has too many values")))? =
                        Some(std::mem::replace(&mut sign, 1.0) * value);
                    *element += 1;
                }
                (_, Some(_)) if word == "-" => sign = -sign,
                // The type and the shape end the line that starts a tensor.
                (_, Some((tensor, 0)))
                    if word.eq_ignore_ascii_case(tensors[*tensor].type_name()) =>
                {
                    break;
                }
                _ if ["unsat", "unknown", "timeout", "timed-out"]
                    .iter()
                    .any(|it| word.eq_ignore_ascii_case(it)) =>
                {
                    return Err((line, format!("the verdict is {word}, so there is no witness")));
                }
                (_, Some((tensor, _))) if is_awaited => {
                    let name = &tensors[*tensor].name;
                    return Err((line, format!("{name} needs a number, not `{word:.40}`")));
                }
                _ => next = place(word, tensors),
            }
            (last, is_awaited) = (line, next.is_some() && word.parse::<f64>().is_err());
        }
    }
    let collect = |role: Role| {
        let own = || {
            tensors
                .iter()
                .zip(&values)
                .filter(|(it, _)| (it.role == Role::Input) == (role == Role::Input))
        };
        if role != Role::Input && own().flat_map(|it| it.1).all(Option::is_none) {
            return Ok(Vec::new());
        }
        let value = |tensor: &Tensor, (at, value): (usize, &Option<f64>)| {
            value.ok_or_else(|| (last, format!("{} has no value", tensor.element_name(at))))
        };
        own()
            .flat_map(|(tensor, values)| values.iter().enumerate().map(move |it| value(tensor, it)))
            .collect()
    };
    Ok(Witness { inputs: collect(Role::Input)?, outputs: collect(Role::Output)? })
}

/// The tensor and the element that a word such as `X` or `X_3` names.
fn place(word: &str, tensors: &[Tensor]) -> Option<(usize, usize)> {
    let find = |name: &str| {
        let exact = tensors.iter().position(|it| it.name == name);
        exact.or_else(|| tensors.iter().position(|it| it.name.eq_ignore_ascii_case(name)))
    };
    find(word).map(|tensor| (tensor, 0)).or_else(|| {
        let (name, index) = word.rsplit_once('_')?;
        Some((find(name)?, index.parse().ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Witness, Fault> {
        parse(text, &Tensor::all(&[], 2, 1))
    }

    #[test]
    fn every_form_gives_the_same_witness() {
        let expected = Witness { inputs: vec![0.5, -2.0], outputs: vec![3e-7] };
        for text in [
            "sat\nX real [2]\n0.5\n-2.0\nY real [1]\n3e-7\n",
            "\u{feff}SAT\r\n\r\n((x_1 (- 2))\r\n (x_0 0.5)\r\n (y_0 3E-7))\r\n",
            r#"{"domains":7,"seconds":0.1,"verdict":"sat","witness":{"X":[0.5,-2.0],"Y":[3e-7]}}"#,
        ] {
            assert_eq!(read(text), Ok(expected.clone()), "{text}");
        }
        assert!(read("((X_0 1) (X_1 2))").unwrap().outputs.is_empty());
    }

    #[test]
    fn a_fault_names_its_cause() {
        for (text, cause) in [
            ("((X_0 1) (X_1 2) (Y_0 (/ 1 3)))", "needs a number"),
            ("unsat\n", "no witness"),
            ("sat\n((X_0 1)\n(Y_0 2))", "has no value"),
            ("sat\n((X_0 1) (X_0 2) (X_1 3))", "too many"),
            ("sat\n((X_0 1) (X_1 2) (X_2 3))", "too many"),
        ] {
            assert!(read(text).unwrap_err().1.contains(cause), "{text}");
        }
    }
}
